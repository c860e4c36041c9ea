package ledger

import (
	"maps"
	"slices"
)

// Versions returns the record with that sequence number and all that it supersedes, oldest first.
// Of one that was erased, only its number is left.
func (r *Reader) Versions(sequence int64) (versions []Record, err error) {
	found := map[int64]Record{}
	err = r.conn.snapshot(func() error {
		cache := recordCache{conn: r.conn}
		for todo := []int64{sequence}; len(todo) > 0; todo = todo[1:] {
			if _, seen := found[todo[0]]; seen {
				continue
			}
			record, err := cache.complete(todo[0] - 1)
			if err != nil {
				return err
			}
			found[todo[0]], todo = record, append(todo, record.Amends...)
		}
		return nil
	})
	for _, n := range slices.Sorted(maps.Keys(found)) {
		versions = append(versions, found[n])
	}
	return versions, err
}
