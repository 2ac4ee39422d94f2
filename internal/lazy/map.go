package lazy

// A Map remembers the results of a lookup by name, errors included. Its zero value is empty, and it is not
// safe for concurrent use.
type Map[T any] map[string]result[T]

type result[T any] struct {
	value T
	err   error
}

// Get calls lookup the first time that it is given a name.
func (m *Map[T]) Get(name string, lookup func(string) (T, error)) (T, error) {
	entry, ok := (*m)[name]
	if !ok {
		if entry.value, entry.err = lookup(name); *m == nil {
			*m = Map[T]{}
		}
		(*m)[name] = entry
	}
	return entry.value, entry.err
}
