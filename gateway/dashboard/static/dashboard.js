// Every page works without this script. It adds live updates, local times, the theme switch and three keys.
"use strict";

const POLL_MS = 2000;
const THEMES = ["auto", "light", "dark"];
const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Before the first paint, so that a chosen theme doesn't flash. A browser may forbid storage.
try {
  root.dataset.theme = localStorage.getItem("baton-theme") ?? "auto";
} catch {
  root.dataset.theme = "auto";
}

function offerThemes(button) {
  const label = () => (button.textContent = `Theme: ${root.dataset.theme}`);
  button.addEventListener("click", () => {
    root.dataset.theme = THEMES[(THEMES.indexOf(root.dataset.theme) + 1) % THEMES.length];
    label();
    localStorage.setItem("baton-theme", root.dataset.theme);
  });
  label();
  button.hidden = false;
}

function localise() {
  const today = new Date();
  for (const time of all("time[datetime]")) {
    const moment = new Date(time.dateTime);
    const day = moment.toDateString() === today.toDateString() ? {} : { month: "short", day: "numeric" };
    const year = moment.getFullYear() === today.getFullYear() ? {} : { year: "numeric" };
    time.textContent = moment.toLocaleString(undefined, { ...year, ...day, hour: "numeric", minute: "2-digit" });
    time.title = moment.toLocaleString();
  }
  for (const place of all("[data-origin]")) place.textContent = location.origin;
}

// XMLHttpRequest parses the page itself, so no string is ever turned into markup here, which the CSP forbids.
function fetchPage() {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("GET", location.origin + document.body.dataset.address + location.search);
    request.responseType = "document";
    request.timeout = 30000;
    request.addEventListener("loadend", () => resolve(request.status === 200 ? request.response : null));
    request.send();
  });
}

// Puts in the fresh content, and leaves the keyboard's focus and the tables' scrolling where they were.
function swap(region, fresh) {
  const focusable = "a[href], [tabindex]";
  const identity = (element) => `${element.tagName} ${element.getAttribute("href") ?? element.ariaLabel}`;
  const focused = region.contains(document.activeElement) && identity(document.activeElement);
  const scrolled = all(".scroll", region).map((table) => table.scrollLeft);
  region.replaceChildren(...fresh.childNodes);
  all(".scroll", region).forEach((table, index) => (table.scrollLeft = scrolled[index] ?? 0));
  all(focusable, region).find((element) => identity(element) === focused)?.focus({ preventScroll: true });
  localise();
}

// The tab's title counts the chats that need the user, so it is kept current in a hidden tab too.
function showCounts(page) {
  document.title = page.title;
  const fresh = all(".side nav a", page);
  all(".side nav a").forEach((link, index) => {
    link.querySelector(".count")?.remove();
    link.append(...all(".count", fresh[index] ?? link));
  });
}

function keepLive(region, button) {
  let known = region.innerHTML;
  let paused = false;
  const show = (state) => {
    button.dataset.state = state;
    button.textContent = { live: "Live", paused: "Paused", lost: "No connection" }[state];
    button.title = paused ? "Resume the updates" : "Pause the updates";
  };
  async function poll() {
    const started = performance.now();
    if (!paused) {
      const page = await fetchPage();
      const fresh = page?.getElementById(region.id);
      if (fresh) showCounts(page);
      const selection = getSelection();
      const busy = region.matches(":active") || (!selection.isCollapsed && region.contains(selection.anchorNode));
      if (!paused) show(fresh ? "live" : "lost");
      if (fresh && !paused && !busy && fresh.innerHTML !== known) {
        known = fresh.innerHTML;
        swap(region, fresh);
      }
    }
    // A page that is slow to make is asked for less often: the chats come first.
    setTimeout(poll, Math.min(30000, Math.max(POLL_MS * (document.hidden ? 5 : 1), 10 * (performance.now() - started))));
  }
  button.addEventListener("click", () => show((paused = !paused) ? "paused" : "live"));
  show("live");
  button.hidden = false;
  setTimeout(poll, POLL_MS);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea")) return;
  if (event.key === "/") {
    event.preventDefault();
    const field = document.querySelector(".find.large input");
    field ? field.select() : document.querySelector(".side nav a[href$='/search']")?.click();
  } else if (event.key === "j" || event.key === "k") {
    const rows = all("[data-row]");
    rows[Math.max(0, rows.indexOf(document.activeElement) + (event.key === "j" ? 1 : -1))]?.focus();
  }
}

// The second click of a double click must neither send a form again nor hit a button of the page that follows.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});

document.addEventListener("DOMContentLoaded", () => {
  const region = document.querySelector("[data-live]");
  if (region) keepLive(region, document.getElementById("live"));
  offerThemes(document.getElementById("theme"));
  localise();
  if (!location.hash) document.querySelector("[data-newest]")?.scrollIntoView({ block: "center" });
  document.addEventListener("keydown", onKey);
});
