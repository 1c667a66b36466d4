package extract

import (
	"maps"
	"slices"
	"strconv"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	// maxCellChars is more than any cell of data holds.
	maxCellChars = 1000
	// maxSpan and maxColumns bound the empty cells that a small page can make us write.
	maxSpan    = 20
	maxColumns = 60
	// emptyCellBytes is the memory that the converter takes for one.
	emptyCellBytes = 24
)

// simplifyTable puts each cell of a table of data on one line, and dissolves a table that only lays out a page.
// It returns about how many empty cells its spans and short rows will be filled with.
func simplifyTable(table *html.Node) (empty int) {
	parts, cells := tableParts(table)
	if !holdsData(table, cells) {
		for _, part := range slices.Concat(parts, cells) {
			rename(part, atom.Div)
		}
		return 0
	}
	covered := 0
	widths := map[*html.Node]int{}
	for _, cell := range cells {
		across := boundSpan(cell, "colspan")
		down := boundSpan(cell, "rowspan")
		covered += across * down
		widths[cell.Parent] += across
		for _, node := range dom.FindAllNodes(cell, func(node *html.Node) bool { return isBlock(node) || node.DataAtom == atom.Br }) {
			node.Parent.InsertBefore(textNode(" "), node)
			node.Parent.InsertBefore(textNode(" "), node.NextSibling)
			rename(node, atom.Span)
		}
	}
	return max(covered, len(widths)*slices.Max(slices.Collect(maps.Values(widths)))) - len(cells)
}

func boundSpan(cell *html.Node, name string) int {
	span := 1
	for i, attr := range cell.Attr {
		if attr.Key == name {
			given, _ := strconv.Atoi(attr.Val)
			span = min(max(given, 1), maxSpan)
			cell.Attr[i].Val = strconv.Itoa(span)
		}
	}
	return span
}

// tableParts does not look inside cells.
func tableParts(node *html.Node) (parts, cells []*html.Node) {
	parts = append(parts, node)
	for child := range node.ChildNodes() {
		switch child.DataAtom {
		case atom.Td, atom.Th:
			cells = append(cells, child)
		case atom.Thead, atom.Tbody, atom.Tfoot, atom.Tr:
			innerParts, innerCells := tableParts(child)
			parts = append(parts, innerParts...)
			cells = append(cells, innerCells...)
		}
	}
	return parts, cells
}

func holdsData(table *html.Node, cells []*html.Node) bool {
	columns := 0
	widest := 0
	for i, cell := range cells {
		isLayout := dom.FindFirstNode(cell, func(node *html.Node) bool {
			return node.DataAtom == atom.Table || node.DataAtom == atom.Pre || node.DataAtom == atom.H1 || node.DataAtom == atom.H2
		}) != nil
		if isLayout || hasChars(cell, maxCellChars) {
			return false
		}
		columns++
		if i > 0 && cell.Parent != cells[i-1].Parent {
			columns = 1
		}
		widest = max(widest, columns)
	}
	return widest > 1 && widest <= maxColumns && attribute(table, "role") != "presentation"
}
