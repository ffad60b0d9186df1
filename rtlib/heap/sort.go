package heap

// Sort is slices.SortStableFunc for the code that is linked into every program,
// where each instance of that would add 50 KB. It is a merge sort.
func Sort[T any](s []T, compare func(a, b T) int) { mergeSort(s, nil, compare) }

// mergeSort returns its scratch space, which it allocates only once it has to merge.
func mergeSort[T any](s, scratch []T, compare func(a, b T) int) []T {
	const short = 16
	if len(s) <= short {
		for i := 1; i < len(s); i++ {
			for j := i; j > 0 && compare(s[j], s[j-1]) < 0; j-- {
				s[j], s[j-1] = s[j-1], s[j]
			}
		}
		return scratch
	}
	left, right := s[:len(s)/2], s[len(s)/2:]
	scratch = mergeSort(right, mergeSort(left, scratch, compare), compare)
	if compare(left[len(left)-1], right[0]) <= 0 {
		return scratch
	}
	scratch = append(scratch[:0], left...)
	for left = scratch; len(left) > 0; s = s[1:] {
		if len(right) > 0 && compare(right[0], left[0]) < 0 {
			s[0], right = right[0], right[1:]
		} else {
			s[0], left = left[0], left[1:]
		}
	}
	return scratch
}
