// Drag a box round a missed face. The drawing's coordinates are the photo's own pixels.

customElements.define(
  "box-drawer",
  class extends HTMLElement {
    #corner = null;

    connectedCallback() {
      this.toggle = this.querySelector("[data-draw]");
      if (!this.toggle) return;
      this.svg = this.querySelector("svg.whole");
      this.submit = this.querySelector("[name=box]");
      this.toggle.addEventListener("click", () => this.#switch(!this.classList.contains("drawing")));
      this.svg.addEventListener("pointerdown", (event) => {
        if (!this.classList.contains("drawing")) return;
        event.preventDefault();
        this.svg.setPointerCapture(event.pointerId);
        this.#corner = this.#point(event);
      });
      this.svg.addEventListener("pointermove", (event) => {
        if (this.svg.hasPointerCapture(event.pointerId)) this.#outline(this.#corner, this.#point(event));
      });
      this.svg.addEventListener("pointerup", () => (this.submit.hidden = !this.submit.value));
    }

    #switch(drawing) {
      this.classList.toggle("drawing", drawing);
      this.toggle.ariaPressed = String(drawing);
      this.querySelector("[data-drawing]").hidden = !drawing;
      this.#outline({ x: 0, y: 0 }, { x: 0, y: 0 });
      this.submit.hidden = true;
      if (drawing) this.scrollIntoView({ block: "nearest" });
    }

    #point({ clientX, clientY }) {
      return new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    }

    #outline(a, b) {
      const [x, y, width, height] = [Math.min(a.x, b.x), Math.min(a.y, b.y), Math.abs(a.x - b.x), Math.abs(a.y - b.y)];
      for (const [name, value] of Object.entries({ x, y, width, height })) {
        this.querySelector(".drawn").setAttribute(name, value);
      }
      this.submit.value = width && height ? [x, y, x + width, y + height].map(Math.round).join() : "";
    }
  },
);
