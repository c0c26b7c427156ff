import pytest
from hypothesis import HealthCheck, settings

from support.scratch import Scratch

pytest_plugins = ["support.user", "support.docker", "support.github", "support.kubernetes", "support.long_history"]

settings.register_profile("quick", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("quick")


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)
