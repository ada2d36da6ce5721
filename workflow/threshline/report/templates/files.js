// What report/attachments.py packed into the page. A link to such a file saves it from here, not from the folder.
function unpacked(element) {
  const binary = atob(element.textContent), bytes = new Uint8Array(binary.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = binary.charCodeAt(place);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

document.addEventListener("click", async (event) => {
  const name = event.target.closest("a[data-attached]")?.textContent;
  if (!name) return;
  event.preventDefault();
  const file = await unpacked(document.getElementById(`file:${name}`)).blob();
  const href = URL.createObjectURL(new Blob([file], { type: "text/tab-separated-values" }));
  Object.assign(document.createElement("a"), { href, download: name.replaceAll("/", "-") }).click();
});
