// Boxes and points are there at once. Heat maps may need a worker, so they follow one by one.
async function heat(images) {
  for (const image of images) {
    const heated = new Image();
    heated.src = image.dataset.heat;
    try {
      await heated.decode();
    } catch {
      document.getElementById("heat-error").hidden = false;
      return;
    }
    image.src = heated.src;
  }
}

const rest = document.querySelector("details");
rest?.addEventListener("toggle", () => heat(rest.querySelectorAll("[data-heat]")), { once: true });
heat(document.querySelectorAll("[data-heat]:not(details *)"));
