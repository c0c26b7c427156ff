"""Package managers in a box do not look for newer versions of themselves."""

import pytest

from support.published import equip, inside, outside


@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_a_manager_that_would_look_on_the_host_does_not_in_a_box(user, manager):
    equip(user, manager)
    asked = f"{manager} config get update-notifier"
    assert outside(user, asked).strip() != "false"
    assert inside(user, asked).split("\n")[0] == "false"
