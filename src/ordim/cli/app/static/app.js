"use strict";
// The server makes every page and every part of one. This only asks for them, and puts them in place.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

async function ask(address, options) {
  try {
    const response = await fetch(address, options);
    if (!response.ok) throw new Error(response.statusText);
    byId("lost").hidden = true;
    return response;
  } catch (error) {
    byId("lost").hidden = false;
    throw error;
  }
}

// A button that is replaced hands the focus to its successor, or else to its block.
function show(parts) {
  const focused = document.activeElement, block = focused.closest(".block");
  for (const [id, html] of Object.entries(parts)) byId(id).innerHTML = html;
  if (!focused.isConnected) (byId(focused.id) ?? block)?.focus();
}

// Runs `work` once more after the present run, however often it is asked for meanwhile.
function inTurn(work) {
  let last = Promise.resolve(), next = null;
  return () => next ??= last = last.catch(() => {}).then(() => { next = null; return work(); });
}

const fields = (form) => new URLSearchParams([...new FormData(form)].filter(([, v]) => v && typeof v === "string"));

// Uploads

for (const input of all("input[type=file]")) {
  input.addEventListener("change", () => {
    const size = [...input.files].reduce((sum, file) => sum + file.size, 0);
    if (size > input.dataset.most) {
      input.value = "";
      Object.assign(input.form.querySelector("[role=status]"), { textContent: input.dataset.tooLarge, className: "problem" });
    } else if ("submit" in input.dataset && input.files.length) input.form.requestSubmit();
    if (input.dataset.instead) byId(input.dataset.instead).disabled = input.files.length > 0;
  });
}

if (byId("drop")) {
  const mark = (isOver) => (event) => { event.preventDefault(); byId("drop").classList.toggle("over", isOver); };
  addEventListener("dragover", mark(true));
  addEventListener("dragleave", mark(false));
  addEventListener("drop", (event) => {
    mark(false)(event);
    byId("survey").files = event.dataTransfer.files;
    byId("survey").dispatchEvent(new Event("change"));
  });
}

for (const form of all("form[data-busy]")) {
  form.addEventListener("submit", (event) => {
    if (form.ariaBusy) return event.preventDefault();
    form.ariaBusy = "true";
    Object.assign(form.querySelector("[role=status]"), { textContent: form.dataset.busy, className: "busy" });
  });
}
addEventListener("pageshow", (event) => { if (event.persisted) location.reload(); });

// The reading

if (byId("reading")) {
  const form = byId("reading"), actions = [];
  let saved = Promise.resolve(), isSaved = true, named = [];

  const judge = inTurn(async () => {
    const address = location.pathname, answer = await (await ask("verdict")).json();
    if (address !== location.pathname) return;
    show(answer.parts);
    form.ariaBusy = isSaved ? null : "true";
  });
  const post = inTurn(async () => {
    do {
      const body = fields(form);
      body.set("parts", "1");
      if (actions.length) body.set("act", actions.shift());
      const answer = await (await ask("./", { method: "POST", body })).json();
      history.replaceState(null, "", answer.address);
      show(answer.parts);
    } while (actions.length);
    byId("earlier")?.remove();
  });
  const save = () => {
    const own = (saved = post());
    isSaved = false;
    form.ariaBusy = "true";
    own.then(() => { isSaved ||= own === saved; judge(); });
    for (const card of all(".card", form))
      for (const count of all("[data-ticked]", card)) count.textContent = all("[name=item]:checked", card).length;
  };

  form.addEventListener("input", ({ target }) => {
    if ("nameAll" in target.dataset) {
      if (!named.length) named = all(".item:has([name=item]:checked) [list]", target.closest(".card")).filter((field) => !field.value);
      for (const field of named) field.value = target.value;
    }
    save();
  });
  form.addEventListener("focusout", ({ target }) => {
    if ("nameAll" in target.dataset && document.hasFocus()) [target.value, named] = ["", []];
  });
  form.addEventListener("click", ({ target }) => {
    if (!target.dataset.tick) return;
    for (const box of all("[name=item]", target.closest(".card"))) box.checked = target.dataset.tick === "all";
    save();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const button = event.submitter;
    if (button.name === "act" && !button.ariaDisabled) actions.push(button.value);
    save();
    if (button.name === "next") saved.then(() => location.assign("jobs"));
  });
  // A link's address follows the page's, which is known only once the last change is saved.
  addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (!link || isSaved) return;
    event.preventDefault();
    saved.then(() => location.assign(link.href));
  });
}

function reveal() {
  const target = byId(location.hash.slice(1)), card = target?.closest(".card");
  if (card) { card.open = true; target.focus(); }
}
addEventListener("hashchange", reveal);
reveal();

// Options. They are kept in the address, so that reloading and Back bring them back.

for (const form of all("form[data-remember]")) {
  const remember = () => history.replaceState(null, "", `?${fields(form)}`);
  const otherOptions = inTurn(async () => {
    const page = new DOMParser().parseFromString(await (await ask(location.href)).text(), "text/html");
    show({ options: page.getElementById("options").innerHTML });
    form.ariaBusy = null;
  });
  form.addEventListener("input", ({ target }) => {
    if ("filter" in target.dataset)
      for (const row of all(".tick", target.parentNode)) row.hidden = !row.textContent.toLowerCase().includes(target.value.toLowerCase());
    remember();
    if ("options" in target.dataset) { form.ariaBusy = "true"; otherOptions(); }
  });
  form.addEventListener("keydown", (event) => { if (event.key === "Enter" && event.target.type === "search") event.preventDefault(); });
}

// Runs

async function watch(address) {
  for (;;) {
    const answer = await ask(address).then((response) => response.json(), () => new Promise((go) => setTimeout(go, 2000)));
    if (answer?.over) return location.reload();
    if (answer) show(answer.parts);
  }
}
for (const region of all("[data-poll]")) watch(region.dataset.poll);

// The report is as tall as its contents, so that the page has one scroll bar.
for (const frame of all("#report")) {
  const fit = () => {
    const page = frame.contentDocument.documentElement;
    new ResizeObserver(() => { frame.style.height = `${Math.ceil(page.getBoundingClientRect().height) + 2}px`; }).observe(page);
  };
  frame.addEventListener("load", fit);
  if (frame.contentDocument.querySelector("footer")) fit();
}
