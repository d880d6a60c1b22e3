from pilot.checks.browser.tree import condensed

TREE = """/loans
- banner:
  - link "Home":
    - /url: /
- main:
  - text: Title
  - textbox "Title":
    - /placeholder: Emma
  - text: Due soon
  - combobox "Shelf":
    - option "A" [selected]
    - option "B"
  - table:
    - rowgroup:
      - row "Book Due":
        - columnheader "Book"
        - columnheader "Due"
      - 'row "Emma: a novel Return"':
        - 'cell "Emma: a novel"':
          - strong: Emma
        - cell
        - cell "Return":
          - button "Return"
  - row "Loose":
    - text: Loose"""


def test_a_tree_loses_only_what_it_repeats():
    assert condensed(TREE).splitlines() == [
        "/loans",
        "banner:",
        ' link "Home" /',
        "main:",
        ' textbox "Title" (placeholder Emma)',
        " text: Due soon",
        ' combobox "Shelf":',
        '  options: "A" [selected], "B"',
        " table:",
        "  rowgroup:",
        "   row: Book | Due",
        "   row: Emma: a novel |  | Return",
        '    button "Return"',
        ' row "Loose":',
        "  text: Loose",
    ]
