"""Whether the prices are in the currency itself. Suppliers quote them in pence or cents."""

from collections.abc import Iterator

from edged.app.checkup.findings import Finding
from edged.ledger import Billing

HUNDREDTHS = {"GBP": "pence"} | dict.fromkeys(("EUR", "USD", "AUD", "NZD", "CAD"), "cents")
MOST_PER_KWH, MOST_PER_DAY = 3.0, 10.0  # in those currencies, no home's tariff comes near these


def judge_prices(billing: Billing) -> Iterator[Finding]:
    if not (hundredths := HUNDREDTHS.get(billing.currency)):
        return
    for tariff in (*billing.tariffs, *billing.alternatives.values()):
        prices = [tariff.price_per_kwh, tariff.export_per_kwh]
        prices += [band.price_per_kwh for band in tariff.bands]
        prices += [tier.price_per_kwh for tier in tariff.tiers]
        too_high = [price for price in prices if price > MOST_PER_KWH]
        too_high += [tariff.standing_per_day] if tariff.standing_per_day > MOST_PER_DAY else []
        for price in too_high:
            text = f"{price:g} looks like {hundredths}. Prices are in {billing.currency}, so write {price / 100:g}"
            yield Finding("problem", "hundredths", "billing", text)
