// Copies a text exactly as it was approved. Where the browser refuses, it is selected for him to copy.
document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  try {
    await navigator.clipboard.writeText(JSON.parse(button.dataset.copy));
    button.textContent = button.dataset.copied;
  } catch {
    getSelection().selectAllChildren(button.parentElement.previousElementSibling);
  }
});
