package redact

import (
	"path"
	"strings"
)

var (
	// inputReaders read a password from their input, and so do commands that have one of inputFlags.
	inputReaders = words(`chpasswd passwd smbpasswd kinit cryptsetup su`)
	inputFlags   = `--password-stdin|--with-token|--passphrase-fd|--passphrase-fd=0|--stdin|--token-stdin`
)

// readsSecret reports whether the command takes a secret on its input.
func (a *arguments) readsSecret() bool {
	if a.count == 0 {
		return false
	}
	n := 0
	if a.is(0, "sudo|doas") {
		for n++; n < a.count && a.isOption(n); n++ {
			if flag := a.word(n); flag == "--stdin" || at(flag, 1) != '-' && strings.Contains(flag, "S") {
				return true
			}
		}
	}
	if n == a.count || a.is(n, "git|grep|echo") {
		return false
	}
	return inputReaders.has(path.Base(a.word(n))) || a.has(inputFlags) && a.has("*login*|*pass*|--pass*") ||
		a.has("secret|secrets") && a.has("set|put|create|add") || a.is(n, "vault|bao") && a.has("login")
}

// piped masks what the echo or printf whose name ends at i sends to a program that reads a secret.
func (s *scanner) piped(i int) {
	var printer, reader arguments
	if printer.split(s.text, i); printer.count == 0 || at(s.text, printer.end) != '|' {
		return
	}
	reader.split(s.text, printer.end+1)
	s.input(&reader, printer.words[printer.count-1].start)
}

// hereString masks the word after the <<< at i, if its command reads a secret.
func (s *scanner) hereString(i int) {
	start := max(0, i-200)
	start += strings.LastIndexAny(s.text[start:i], "\n;|&(`<") + 1
	if sudo := strings.LastIndex(s.text[start:i], "sudo "); sudo > 0 {
		start += sudo
	}
	var reader arguments
	if reader.split(s.text[:i], skip(s.text, start, commandLead)); reader.end == i {
		s.input(&reader, skip(s.text, i+len("<<<"), blanks))
	}
}

func (s *scanner) input(reader *arguments, i int) {
	switch {
	case !reader.readsSecret():
	case reader.has("chpasswd"):
		s.ahead(func(s *scanner) { s.userPassword(i) })
	default:
		s.ahead(func(s *scanner) { s.argument(i) })
	}
}
