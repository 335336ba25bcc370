// Which ground the map shows. It follows the subjects until the user drags, pinches or scrolls.

const TAP = 6; // pixels that a finger may slip in a tap
const MARGIN = 32;
const HEADROOM = 60; // more pixels at the top, for standing alarms

export class Camera {
  x = 0;
  y = 0;
  scale = 1; // pixels a metre
  following = true;
  #pointers = new Map();
  #slip = 0;
  #framed = false;

  constructor(canvas, onChange, onTap) {
    this.canvas = canvas;
    this.onChange = onChange;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#slip = this.#pointers.size ? Infinity : 0;
      this.#pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    });
    canvas.addEventListener("pointermove", (event) => this.#drag(event));
    canvas.addEventListener("pointerup", (event) => {
      if (this.#pointers.delete(event.pointerId) && this.#slip < TAP)
        onTap(event.offsetX, event.offsetY);
    });
    canvas.addEventListener("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), event.offsetX, event.offsetY);
    });
  }

  // Called before each drawing, since reading a size from the page is slow.
  measure() {
    this.width = this.canvas.clientWidth;
    this.height = this.canvas.clientHeight;
  }

  toScreen({ x, y }) {
    return [
      (x - this.x) * this.scale + this.width / 2,
      (this.y - y) * this.scale + this.height / 2,
    ];
  }

  toGround(left, top) {
    const { scale, width, height } = this;
    return { x: this.x + (left - width / 2) / scale, y: this.y - (top - height / 2) / scale };
  }

  zoom(factor, left = this.width / 2, top = this.height / 2) {
    const before = this.toGround(left, top);
    this.scale = Math.min(Math.max(this.scale * factor, 1e-4), 2000);
    const after = this.toGround(left, top);
    this.#move(before.x - after.x, before.y - after.y);
  }

  follow() {
    this.following = true;
    this.#framed = false;
    this.onChange();
  }

  // Brings points into view. It holds still while they stay in view and fill a fair part of it.
  frame(points) {
    if (!points.length) return;
    const [[west, east], [south, north]] = ["x", "y"].map((axis) =>
      points.reduce(
        ([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])],
        [Infinity, -Infinity],
      ),
    );
    const fit = (pixels, metres) => Math.max(pixels - 2 * MARGIN, MARGIN) / Math.max(metres, 5);
    const scale = Math.min(
      fit(this.width, east - west),
      fit(this.height - HEADROOM, north - south),
    );
    const [first, last] = [this.toGround(12, 12), this.toGround(this.width - 12, this.height - 12)];
    const inView = first.x < west && east < last.x && last.y < south && north < first.y;
    if (this.#framed && inView && scale < 2 * this.scale) return;
    Object.assign(this, { x: (west + east) / 2, y: (south + north + HEADROOM / scale) / 2, scale });
    this.#framed = true;
  }

  #drag({ pointerId, offsetX, offsetY }) {
    const from = this.#pointers.get(pointerId);
    if (!from) return;
    const other = [...this.#pointers.values()].find((pointer) => pointer !== from);
    this.#pointers.set(pointerId, [offsetX, offsetY]);
    this.#slip += Math.hypot(offsetX - from[0], offsetY - from[1]);
    if (other) {
      const gap = (left, top) => Math.hypot(left - other[0], top - other[1]) || 1;
      this.zoom(gap(offsetX, offsetY) / gap(...from), ...other);
    } else if (this.#slip >= TAP) {
      this.#move((from[0] - offsetX) / this.scale, (offsetY - from[1]) / this.scale);
    }
  }

  #move(east, north) {
    this.x += east;
    this.y += north;
    this.following = false;
    this.onChange();
  }
}
