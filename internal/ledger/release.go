package ledger

// Release frees the caches that a run of large commits has filled.
func (w *Writer) Release() error {
	w.index = newIndexer(w.conn)
	return w.conn.eachOnce(`PRAGMA shrink_memory`, nil)
}
