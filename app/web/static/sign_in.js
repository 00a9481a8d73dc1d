// `headwater demo` prints an address with its key after the #, which a browser sends to nobody.
// Only this machine takes one: elsewhere, a stranger's link could sign a visitor in as the stranger.

const key = new URLSearchParams(location.hash.slice(1)).get("key");
if (key && location.hostname === "127.0.0.1") {
  history.replaceState(null, "", location.pathname);
  const form = document.querySelector("form.sign-in");
  form.elements.key.value = key;
  form.submit();
}
