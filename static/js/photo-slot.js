// One of the two photos to compare: a file input with a preview. Pasting fills the first empty one.

customElements.define(
  "photo-slot",
  class extends HTMLElement {
    connectedCallback() {
      const image = this.querySelector("img");
      image.addEventListener("load", () => (image.hidden = false));
      this.addEventListener("change", ({ target: { files: [file] } }) => {
        image.hidden = true;
        URL.revokeObjectURL(image.src);
        this.querySelector(".muted").textContent = file?.name ?? "";
        if (file) image.src = URL.createObjectURL(file);
      });
    }
  },
);

document.addEventListener("paste", ({ clipboardData: { files } }) => {
  const inputs = [...document.querySelectorAll("photo-slot input")];
  const input = inputs.find((each) => !each.files.length) ?? inputs.at(-1);
  if (!input || files.length !== 1) return;
  input.files = files;
  input.dispatchEvent(new Event("change", { bubbles: true }));
});
