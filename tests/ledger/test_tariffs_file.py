import pytest

from edged.base.documents import read_document
from edged.base.errors import InputError
from edged.ledger.tariffs import Billing


def billing(folder, text):
    (folder / "billing.yaml").write_text(text)
    return read_document(folder / "billing.yaml", Billing)


def test_a_currency_may_be_in_lower_case(tmp_path):
    assert billing(tmp_path, "currency: gbp").currency == "GBP"


def test_a_currencys_sign_is_refused_with_an_example(tmp_path):
    with pytest.raises(InputError, match=r"line 1: currency: .* three letters, such as GBP"):
        billing(tmp_path, "currency: $")


@pytest.mark.parametrize("since", ["01/04/2026", "1 April 2026", "20260401", "2026-02-30"])
def test_a_date_in_another_form_is_refused_with_an_example(tmp_path, since):
    with pytest.raises(InputError, match=r"line 2: tariffs.0.since: write the date as .* 2026-04-01"):
        billing(tmp_path, f"tariffs:\n  - since: {since}\n    price_per_kwh: 0.3")
