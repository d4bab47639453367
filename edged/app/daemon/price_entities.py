"""Prices from Home Assistant's entities. Each quarter-hour gets the price that its entity has in the middle of it."""

from collections.abc import Collection, Iterator

from edged.io.sources.home_assistant.follower import Follower
from edged.io.sources.home_assistant.settings import HomeAssistantSettings
from edged.ledger.calendar import QUARTER_S
from edged.ledger.prices import Prices


class PriceEntities:
    def __init__(self, settings: HomeAssistantSettings, entities: Collection[str]) -> None:
        self._entities = entities
        self._follower = Follower(settings, entities)
        self._given: dict[str, tuple[int, float]] = {}  # by entity: the last quarter-hour and its price
        self._follower.start()

    def stop(self) -> None:
        self._follower.stop()

    def news(self, time_s: float) -> Iterator[tuple[str, Prices]]:
        """Each entity whose price for the present quarter-hour is new, with that price."""
        quarter = int(time_s // QUARTER_S)
        is_early = time_s % QUARTER_S < QUARTER_S / 2
        for entity in self._entities:
            state = (self._follower.states or {}).get(entity)
            given = self._given.get(entity)
            if state is None or (price := state.price_per_kwh) is None:
                continue
            if not given or given[0] != quarter or (is_early and given[1] != price):
                self._given[entity] = quarter, price
                yield entity, Prices.of_rows([(quarter, price, None)])

    def problem(self, entity: str) -> str | None:
        if (states := self._follower.states) is None:
            return self._follower.problem
        if not (state := states.get(entity)):
            return f"Home Assistant has no entity {entity}"
        if state.price_per_kwh is None:
            return f"{entity} is {state.text[:20]} {state.unit[:20]}, which is no price in a unit such as EUR/kWh"
        return None
