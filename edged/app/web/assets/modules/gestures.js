// Pan, zoom and choose on a chart, by mouse, touch and keyboard. Positions are shares of its width.

const KEY_PAN = 0.2;
const KEY_ZOOM = 1.5;
const WHEEL_PX = 400; // this much scrolling zooms by a factor of e
const LEAST_CHOICE = 0.004;

/** @param {import("./views").Gestures} on */
export function listenForGestures(element, on) {
  const fingers = new Map();
  let chosenFrom = NaN;

  function down(event) {
    if (event.button) return;
    element.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, element.shareAt(event));
    chosenFrom = fingers.size === 1 && (on.isChoosing() || event.shiftKey) ? element.shareAt(event) : NaN;
  }

  function move(event) {
    if (!fingers.has(event.pointerId)) return;
    const before = fingers.get(event.pointerId);
    const now = element.shareAt(event);
    const other = [...fingers].find(([id]) => id !== event.pointerId)?.[1];
    fingers.set(event.pointerId, now);
    if (!Number.isNaN(chosenFrom)) on.choose(Math.min(chosenFrom, now), Math.max(chosenFrom, now), false);
    else if (other === undefined) on.pan(before - now);
    else on.zoom(Math.max(Math.abs(before - other), 0.02) / Math.max(Math.abs(now - other), 0.02), other);
  }

  function up(event) {
    const now = element.shareAt(event);
    const isChoice = event.type === "pointerup" && Math.abs(now - chosenFrom) > LEAST_CHOICE;
    if (isChoice) on.choose(Math.min(chosenFrom, now), Math.max(chosenFrom, now), true);
    fingers.delete(event.pointerId);
    chosenFrom = NaN;
  }

  function wheel(event) {
    event.preventDefault();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) on.pan(event.deltaX / element.clientWidth);
    else on.zoom(Math.exp(event.deltaY / WHEEL_PX), element.shareAt(event));
  }

  const keys = {
    ArrowLeft: () => on.pan(-KEY_PAN),
    ArrowRight: () => on.pan(KEY_PAN),
    "+": () => on.zoom(1 / KEY_ZOOM, 0.5),
    "=": () => on.zoom(1 / KEY_ZOOM, 0.5),
    "-": () => on.zoom(KEY_ZOOM, 0.5),
    Enter: () => on.choose(1 / 3, 2 / 3, true),
  };

  element.tabIndex = 0;
  element.addEventListener("pointerdown", down);
  element.addEventListener("pointermove", move);
  element.addEventListener("pointerup", up);
  element.addEventListener("pointercancel", up);
  element.addEventListener("wheel", wheel, { passive: false });
  element.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  });
}
