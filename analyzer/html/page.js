"use strict";

// A click on a frame of a flame graph widens it and its callers, and hides their siblings.
for (const flame of document.querySelectorAll(".flame")) {
  const readout = document.createElement("p");
  readout.className = "readout";
  flame.before(readout);
  flame.addEventListener("pointerover", (event) => {
    readout.textContent = event.target.title || readout.textContent;
  });
  flame.addEventListener("click", (event) => {
    if (event.target.tagName !== "B") return;
    for (const frame of flame.querySelectorAll(".chosen-path")) frame.className = "";
    const chosen = event.target.parentElement;
    for (let frame = chosen; frame !== flame; frame = frame.parentElement)
      frame.className = frame === chosen ? "chosen-path" : "chosen-path caller";
    readout.textContent = event.target.title;
  });
}

// A link to a finding unfolds it.
function unfold(address) {
  const target = document.getElementById(address.slice(1));
  if (target && target.tagName === "DETAILS") target.open = true;
}
for (const link of document.links) link.addEventListener("click", () => unfold(link.hash));
unfold(location.hash);
