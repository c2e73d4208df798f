"""What a reader could not read on a page."""

FAULTS = """() => {
  const faults = [], width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
  for (const each of document.querySelectorAll("main *:not(style, script)")) {
    const box = each.getBoundingClientRect(), isDrawn = each instanceof SVGElement;
    const own = [...each.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
    if (!own || !box.width) continue;
    const scale = isDrawn ? Math.hypot(each.getScreenCTM().a, each.getScreenCTM().b) : 1;
    const size = parseFloat(getComputedStyle(each).fontSize) * scale;
    if (size < 10.99) faults.push(`${each.textContent} is ${size} px`);
    const frame = isDrawn && each.ownerSVGElement.getBoundingClientRect();
    const isCut = isDrawn
      ? box.left < frame.left - 2 || box.right > frame.right + 2
        || box.top < frame.top - 2 || box.bottom > frame.bottom + 2
      : box.right > width || each.scrollHeight > each.clientHeight + 3;
    if (isCut) faults.push(`${each.textContent} is cut off`);
  }
  return faults;
}"""


def faults(page):
    """Text under 11 px or cut off, and a page wider than the screen."""
    return page.evaluate(FAULTS)
