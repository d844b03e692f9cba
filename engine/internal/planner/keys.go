package planner

// EstimateKeys takes how often each key came in a sample. It estimates the unseen keys from those
// seen once and twice (Chao's estimator), and gives the commonest key's share of the rows.
func EstimateKeys(counts map[string]int) (keys, hottest float64) {
	var once, twice, most, rows float64
	for _, n := range counts {
		if rows, most = rows+float64(n), max(most, float64(n)); n == 1 {
			once++
		} else if n == 2 {
			twice++
		}
	}
	return float64(len(counts)) + once*max(once-1, 0)/(2*(twice+1)), most / max(rows, 1)
}
