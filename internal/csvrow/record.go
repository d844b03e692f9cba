package csvrow

import "errors"

// SplitRecord appends the cells of a topic's record, which is one row with or without a line ending.
func SplitRecord(cells []Cell, record []byte, delimiter byte) ([]Cell, error) {
	cells, at, err := scan(cells, record, delimiter)
	if err == nil && at < len(record)-1 {
		err = errors.New("the record has more than one row; a cell that holds a line break needs quotes")
	}
	return cells, err
}
