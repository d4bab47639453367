// The timeline's tiles. They are kept while it is shown, so that panning and zooming need no wait.

import { SAVED, get } from "edged/api.js";
import { multiples } from "edged/charts.js";
import { home, of } from "edged/home.js";

const COLUMNS = 720;
const SPACINGS_S = [10, 30, 60, 180, 900];
const MOST_COLUMNS = 800;
const MOST_KEPT = 60;
const UNSETTLED_S = 3 * 3600; // a tile that ends later than this before now may still change

const numbersOf = (every_s, from, to) =>
  multiples(1, Math.floor(from / (COLUMNS * every_s)), Math.ceil(to / (COLUMNS * every_s)) - 1);
const pathsOf = (every_s, from, to) =>
  numbersOf(every_s, Math.max(from, home.first_s), Math.min(to, home.time_s)).map(
    (number) => /** @type {const} */ (`timeline/${every_s}/${number}`),
  );

/** @param {import("./views").Tile[]} tiles */
function joined(tiles) {
  const row = (pick) => tiles.flatMap((tile) => pick(tile) || new Array(COLUMNS).fill(0));
  const ids = new Set(tiles.flatMap((tile) => Object.keys(tile.watts)));
  return {
    start_s: tiles[0]?.start_s ?? 0,
    every_s: tiles[0]?.every_s ?? 1,
    known: row((tile) => tile.known),
    watts: Object.fromEntries([...ids].map((id) => [id, row((tile) => of(tile.watts, id))])),
    unsettled: row((tile) => tile.unsettled),
    solar: row((tile) => tile.solar),
    export: row((tile) => tile.export),
  };
}

export class Tiles {
  /** @type {Map<string, import("./views").Tile>} */
  #kept = new Map();

  /** The finest spacing that suits this time. A report has the finer ones only for its last days. */
  #spacing(from, to) {
    const suits = (every_s) =>
      (to - from) / every_s <= MOST_COLUMNS && pathsOf(every_s, from, to).every((path) => !SAVED || path in SAVED);
    return SPACINGS_S.find(suits) ?? Math.max(...SPACINGS_S);
  }

  async load(from, to, afresh = false) {
    const paths = pathsOf(this.#spacing(from, to), from, to).filter((path) => !SAVED || path in SAVED);
    const mayChange = (tile) => tile.start_s + COLUMNS * tile.every_s > home.time_s - UNSETTLED_S;
    const wanted = paths.filter((path) => !this.#kept.has(path) || (afresh && mayChange(this.#kept.get(path))));
    await Promise.all(wanted.map(async (path) => this.#kept.set(path, await get(path))));
    const others = [...this.#kept.keys()].filter((path) => !paths.some((needed) => needed === path));
    others.slice(0, -MOST_KEPT).forEach((path) => this.#kept.delete(path));
  }

  /** From what is at hand: the spacing that suits, or while that is on its way, another. */
  between(from, to) {
    const choices = [this.#spacing(from, to), ...SPACINGS_S].map((every_s) =>
      pathsOf(every_s, from, to).map((path) => this.#kept.get(path)),
    );
    return joined((choices.find((tiles) => tiles.every(Boolean)) ?? choices[0]).filter((tile) => tile !== undefined));
  }
}
