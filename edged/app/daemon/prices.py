"""Following the tariffs' price files and topics, with no restart."""

import logging
from collections import deque

from paho.mqtt.client import Client, MQTTMessage

from edged.app.config import Config
from edged.base.errors import InputError
from edged.io.prices import prices_of_message, read_prices
from edged.io.store.store import Store
from edged.ledger.prices import Prices

log = logging.getLogger(__name__)

MOST_WAITING = 1000  # messages between two saves


class PriceFeed:
    def __init__(self, config: Config, store: Store) -> None:
        self.problems: dict[str, str] = {}  # by file or topic
        self._store = store
        self._zone = config.home.timezone
        tariffs = config.billing.with_alternatives
        self._files = {tariff.prices: Prices() for tariff in tariffs if tariff.prices}
        self._topics = sorted({tariff.prices_topic for tariff in tariffs if tariff.prices_topic})
        self._messages: deque[MQTTMessage] = deque(maxlen=MOST_WAITING)
        self._client: Client | None = None
        if self._topics and config.mqtt:
            self._client = client = config.mqtt.client()
            client.on_connect = lambda *_: self._subscribe(client)
            client.on_message = lambda _client, _data, message: self._messages.append(message)
            client.loop_start()
        self._entities = sorted({tariff.prices_entity for tariff in tariffs if tariff.prices_entity})
        self._followed = None
        if self._entities and config.home_assistant:
            from edged.app.daemon.price_entities import PriceEntities  # other homes are spared its memory

            self._followed = PriceEntities(config.home_assistant, self._entities)

    def stop(self) -> None:
        if self._client:
            self._client.disconnect()
        if self._followed:
            self._followed.stop()

    def step(self, time_s: float) -> None:
        for path, known in self._files.items():
            try:
                if (prices := read_prices(path, self._zone)) is not known:
                    self._files[path] = prices
                    self._store.add_prices(str(path), prices, whole=True)
                self.problems.pop(str(path), None)
            except InputError as error:
                self._note(str(path), str(error))
        if self._followed:
            for entity, present in self._followed.news(time_s):
                self._store.add_prices(entity, present, whole=False)
            for entity in self._entities:
                if cause := self._followed.problem(entity):
                    self._note(entity, cause)
                else:
                    self.problems.pop(entity, None)
        while self._messages:
            message = self._messages.popleft()
            try:
                prices = prices_of_message(bytes(message.payload), self._zone, None if message.retain else time_s)
                self._store.add_prices(message.topic, prices, whole=False)
                self.problems.pop(message.topic, None)
            except InputError as error:
                self._note(message.topic, f"{message.topic}: {error}")

    def _subscribe(self, client: Client) -> None:
        client.subscribe([(topic, 1) for topic in self._topics])

    def _note(self, origin: str, cause: str) -> None:
        problem = f"{cause}. Until that is mended, the prices from before and the tariff's own are used"
        if self.problems.get(origin) != problem:
            log.warning("%s", problem)
        self.problems[origin] = problem
