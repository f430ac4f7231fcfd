// The brush. The server gets only the strokes (white hides, black shows), so the rest of the mask keeps its full detail.

const SIDE = 720;

function trace(context, { points, width }) {
  Object.assign(context, { lineWidth: width, lineCap: "round", lineJoin: "round" });
  context.beginPath();
  context.moveTo(points[0][0] - 0.01, points[0][1]);
  for (const point of points) context.lineTo(...point);
  context.stroke();
}

customElements.define(
  "mask-editor",
  class extends HTMLElement {
    #strokes = [];
    #mask = new Image();

    connectedCallback() {
      this.form = this.querySelector("[data-editing]");
      if (!this.form) return;
      this.canvas = this.querySelector("canvas");
      const on = (selector, act) => this.querySelector(selector).addEventListener("click", act);
      on("[data-edit]", () => this.#start());
      on("[data-cancel]", () => this.#show(false));
      on("[data-undo]", () => {
        this.#strokes.pop();
        this.#draw();
      });
      on("[data-apply]", () => this.#apply());
      this.canvas.addEventListener("pointerdown", (event) => this.#press(event));
      this.canvas.addEventListener("pointermove", (event) => this.#move(event));
      this.canvas.addEventListener("pointerleave", () => this.#draw());
    }

    async #start() {
      this.#mask.src = this.dataset.mask;
      await this.#mask.decode();
      const scale = SIDE / Math.max(this.#mask.width, this.#mask.height);
      this.canvas.width = Math.round(this.#mask.width * scale);
      this.canvas.height = Math.round(this.#mask.height * scale);
      this.#strokes = [];
      this.#show(true);
      this.#draw();
      this.form.querySelector(":checked").focus();
    }

    #show(editing) {
      this.canvas.hidden = this.form.hidden = !editing;
      for (const element of this.querySelectorAll("[data-idle]")) element.hidden = editing;
    }

    get #brush() {
      return (this.form.brush.value / 100) * SIDE;
    }

    #point({ clientX, clientY }) {
      const { left, top, width, height } = this.canvas.getBoundingClientRect();
      return [((clientX - left) / width) * this.canvas.width, ((clientY - top) / height) * this.canvas.height];
    }

    #press(event) {
      this.canvas.setPointerCapture(event.pointerId);
      this.#strokes.push({ erase: this.form.tool.value === "erase", width: this.#brush, points: [] });
      this.#move(event);
    }

    #move(event) {
      const point = this.#point(event);
      if (this.canvas.hasPointerCapture(event.pointerId)) this.#strokes.at(-1).points.push(point);
      this.#draw();
      const context = this.canvas.getContext("2d");
      Object.assign(context, { globalCompositeOperation: "source-over", strokeStyle: "white", lineWidth: 3 });
      context.beginPath();
      context.arc(...point, this.#brush / 2, 0, 2 * Math.PI);
      context.stroke();
    }

    #draw() {
      const { width, height } = this.canvas;
      const context = this.canvas.getContext("2d");
      context.globalCompositeOperation = "copy";
      context.drawImage(this.#mask, 0, 0, width, height);
      for (const stroke of this.#strokes) {
        context.globalCompositeOperation = stroke.erase ? "destination-out" : "source-over";
        trace(context, stroke);
      }
      Object.assign(context, { globalCompositeOperation: "source-in", fillStyle: getComputedStyle(this.canvas).color });
      context.fillRect(0, 0, width, height);
      for (const button of this.querySelectorAll("[data-apply], [data-undo]")) button.disabled = !this.#strokes.length;
    }

    async #apply() {
      const canvas = new OffscreenCanvas(this.canvas.width, this.canvas.height);
      const context = canvas.getContext("2d");
      for (const stroke of this.#strokes) {
        context.strokeStyle = stroke.erase ? "black" : "white";
        trace(context, stroke);
      }
      const transfer = new DataTransfer();
      transfer.items.add(new File([await canvas.convertToBlob()], "strokes.png"));
      this.form.strokes.files = transfer.files;
      this.form.requestSubmit();
    }
  },
);
