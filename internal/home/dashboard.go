package home

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Dashboard is the [dashboard] table of the settings.
type Dashboard struct {
	Off     bool   `toml:"off"`
	Listen  string `toml:"listen"` // by default, the home's own port on loopback
	URL     string `toml:"url"`    // at which browsers reach it, if not on loopback
	TLSCert string `toml:"tls_cert"`
	TLSKey  string `toml:"tls_key"`
}

func (d *Dashboard) validate() error {
	if (d.TLSCert == "") != (d.TLSKey == "") {
		return errors.New("dashboard: tls_cert and tls_key go together")
	}
	if d.URL != "" {
		u, err := url.Parse(strings.ToLower(strings.TrimSpace(d.URL)))
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.TrimSuffix(u.String(), "/") != u.Scheme+"://"+u.Host {
			return fmt.Errorf("dashboard: url %q must be a scheme and a host, such as https://trail.example.com", d.URL)
		}
		d.URL = u.Scheme + "://" + strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	}
	if d.Listen = strings.TrimSpace(d.Listen); d.Listen == "" {
		return nil
	}
	host, port, err := net.SplitHostPort(d.Listen)
	if _, notPort := strconv.ParseUint(port, 10, 16); err != nil || notPort != nil {
		return fmt.Errorf("dashboard: listen %q must be an address and a port, such as 127.0.0.1:7400", d.Listen)
	} else if !IsLoopback(host) && d.URL == "" {
		return fmt.Errorf("dashboard: listen %q is open to other machines, so url must say where they reach it", d.Listen)
	}
	return nil
}

// IsLoopback reports whether host can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// DashboardPort returns a port that stays the same for d, differs between homes, and lies below those that systems hand out.
func (d Dir) DashboardPort() int {
	sum := sha256.Sum256([]byte(d))
	return 20000 + int(binary.BigEndian.Uint32(sum[:])%10000)
}
