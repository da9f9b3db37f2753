// Light or dark: the system's, until the user chooses the other.

const system = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (system.matches ? "dark" : "light");
const root = document.documentElement;

function apply() {
  root.dataset.theme = localStorage.getItem("theme") ?? systemTheme();
  // A canvas does not follow the style sheet by itself.
  dispatchEvent(new Event("themechange"));
}

export function toggleTheme() {
  const other = root.dataset.theme === "dark" ? "light" : "dark";
  if (other === systemTheme()) localStorage.removeItem("theme");
  else localStorage.setItem("theme", other);
  apply();
}

system.addEventListener("change", apply);
apply();
