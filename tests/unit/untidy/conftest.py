import pytest

from tests.support.untidy import Deployment


@pytest.fixture(scope="package")
def deployment(tmp_path_factory):
    return Deployment(tmp_path_factory.mktemp("untidy") / "my files (é)")


@pytest.fixture(scope="package")
def clean(deployment):
    return deployment.render()
