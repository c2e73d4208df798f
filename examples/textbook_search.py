"""Follow the textbook's search through its six points, and save a page that steps through it."""

from pathlib import Path

from knear import plot
from knear.textbook import Tree

tree = Tree([(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)])
search = tree.search((2, 4.5))
print(tree, search, sep="\n\n")

Path("search.html").write_text(plot.stepping_page(search), "utf-8")
print("\nOpen search.html, and step with the arrow keys.")
