package recorder

import (
	"bufio"
	"errors"
)

var errTooLong = errors.New("it is longer than the limit")

// readLine returns the next whole line, which is valid until the next read.
// A line over limit gives errTooLong as soon as that is known, with the rest of it unread.
func readLine(r *bufio.Reader, limit int) ([]byte, error) {
	var long []byte
	for {
		piece, err := r.ReadSlice('\n')
		switch {
		case len(long)+len(piece) > limit:
			if err == nil {
				err = r.UnreadByte() // the line's end, which skipLine looks for
			}
			if err == nil || errors.Is(err, bufio.ErrBufferFull) {
				err = errTooLong
			}
			return nil, err
		case errors.Is(err, bufio.ErrBufferFull):
			long = append(long, piece...)
		case err != nil || long == nil:
			return piece, err
		default:
			return append(long, piece...), nil
		}
	}
}

func skipLine(r *bufio.Reader) error {
	for {
		if _, err := r.ReadSlice('\n'); !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
