import pytest

from edged.base.errors import InputError
from edged.io.login import Login
from edged.io.sources.home_assistant.session import logged_in
from edged.io.sources.home_assistant.settings import HomeAssistantSettings


@pytest.mark.parametrize("saved", ["pässword", "pässword\n", "\ufeffpässword\r\n"])
def test_a_password_file_means_the_same_however_an_editor_saved_it(tmp_path, saved):
    (tmp_path / "secret").write_bytes(saved.encode())
    assert Login(password_file=tmp_path / "secret").secret() == "pässword"


def test_a_missing_token_file_is_not_blamed_on_home_assistant(tmp_path, home_assistant):
    settings = HomeAssistantSettings(url=home_assistant.settings["url"], password_file=tmp_path / "missing.token")
    with pytest.raises(InputError, match=r"token cannot be read: .*missing\.token: No such file"), logged_in(settings):
        pass
