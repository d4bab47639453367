import pytest

from edged.app.checkup.prices import judge_prices
from edged.ledger import Billing

NIGHT = {"name": "night", "start": "00:30", "end": "05:30"}


@pytest.mark.parametrize(
    ("tariff", "right"),
    [
        ({"price_per_kwh": 27}, ["0.27"]),
        ({"standing_per_day": 53, "export_per_kwh": 15}, ["0.15", "0.53"]),
        ({"bands": [NIGHT | {"price_per_kwh": 8.5}]}, ["0.085"]),
        ({"standing_per_day": 3.5, "bands": [NIGHT | {"price_per_kwh": 1.4}]}, []),
    ],
)
def test_prices_in_cents_are_found_with_what_to_write(tariff, right):
    billing = Billing(currency="EUR", tariffs=[{"price_per_kwh": 0.3} | tariff])
    assert [finding.text.split()[-1] for finding in judge_prices(billing)] == right
