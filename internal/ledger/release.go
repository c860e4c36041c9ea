package ledger

// Release frees the caches that a run of large commits has filled.
func (w *Writer) Release() error {
	w.index, w.records.recent = newIndexer(w.conn), nil
	clear(w.groups)
	return w.conn.eachOnce(`PRAGMA shrink_memory`, nil)
}

// CacheLittle suits a reader beside the writer, each of whose commits empties the cache anyway.
func (r *Reader) CacheLittle() error { return r.conn.eachOnce(`PRAGMA cache_size = -256`, nil) }
