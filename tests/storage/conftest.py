import pytest

import aorsf


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.aorsf"


@pytest.fixture
def reload(path):
    def through_a_file(fit, **options):
        fit.save(path, **options)
        return aorsf.load(path)

    return through_a_file
