// Runs in a browser for tests/cli/test_html.py. Each frame of the document holds a report, and this
// writes what the browser made of them into the document, as JSON.
"use strict";

function contrast(one, other) {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\d.]+/g).map((v) => v / 255)
      .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  return Math.max(light(one) / light(other), light(other) / light(one));
}

function inspect(view) {
  const page = view.document;
  const all = (selector, root = page) => [...root.querySelectorAll(selector)];
  const width = (element) => element.getBoundingClientRect().width;
  const paper = (element) => {
    const colour = view.getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? paper(element.parentElement) : colour;
  };
  const wereOpen = all("details[open]").map((details) => details.id);
  for (const details of all("details")) details.open = true;
  const worded = all("main *").filter((element) =>
    [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim()));
  const seen = {
    wereOpen,
    title: page.title,
    text: page.body.innerText,
    tips: all("[title]").map((element) => element.title),
    tags: [...new Set(all("*").map((element) => element.localName))],
    attributes: [...new Set(all("*").flatMap((element) => element.getAttributeNames()))],
    scripts: page.scripts.length,
    loaded: view.performance.getEntriesByType("resource").length,
    deadLinks: all("a").filter((link) => !page.getElementById(link.getAttribute("href").slice(1))).length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    paper: paper(page.body),
    contrast: Math.min(...worded.map((element) => contrast(view.getComputedStyle(element).color, paper(element)))),
    budget: all(".budget tr").map((row) => ({ ns: Number(row.dataset.ns), link: row.querySelector("a")?.hash })),
    bar: all("h2 + .bar i").map((part) => width(part) / width(part.parentElement)),
    findings: all(".finding").map((finding) => ({
      id: finding.id,
      headline: finding.querySelector("summary").innerText,
      text: finding.innerText,
      source: finding.querySelector(".source mark")?.textContent,
      rows: all(".name", finding).map((name) => name.textContent.trim()),
      shapes: all("path", finding).filter((path) => width(path) > 0).length,
      outlined: all(".chosen", finding).map((box) => width(box) / width(box.parentElement)),
    })),
    memory: all(".memory").map((chart) => ({
      peak: Number(chart.dataset.peak),
      owners: all("li", chart).map((owner) => Number(owner.dataset.bytes)),
    })),
    flames: {},
  };
  for (const flame of all(".flame")) {
    const frames = all("b", flame);
    const top = (frame) => frame.getBoundingClientRect().top;
    const narrow = frames.find((frame) => width(frame) < width(flame) * 0.9) ?? frames[0];
    const found = {
      total: Number(flame.dataset.total),
      // A frame that does not fit beside its siblings falls to another line.
      fallen: all("div", flame).filter((box) => top(box) > top(box.parentElement) + 20).length,
      shares: [width(narrow) / width(flame)],
    };
    for (const frame of [narrow, frames[0]]) {
      frame.click();
      found.shares.push(width(narrow) / width(flame));
    }
    seen.flames[flame.parentElement.id] = found;
  }
  return seen;
}

addEventListener("load", () => {
  const seen = {};
  for (const frame of document.querySelectorAll("iframe")) seen[frame.name] = inspect(frame.contentWindow);
  document.body.textContent = encodeURIComponent(JSON.stringify(seen));
});
