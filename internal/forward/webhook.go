package forward

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// WebhookConfig says where a webhook is. All of its URL but the host is a secret.
type WebhookConfig struct {
	URL            string `toml:"url"`
	URLFile        string `toml:"url_file"`
	URLEnv         string `toml:"url_env"`
	TokenFile      string `toml:"token_file"`
	TokenEnv       string `toml:"token_env"`
	CAFile         string `toml:"ca_file"`
	AllowPlaintext bool   `toml:"allow_plaintext"`
}

// Check returns what is wrong with c, without reading a file or a variable.
func (c *WebhookConfig) Check() error {
	switch given := slices.DeleteFunc([]string{c.URL, c.URLFile, c.URLEnv}, func(s string) bool { return s == "" }); {
	case len(given) != 1:
		return errors.New("give one of url, url_file and url_env")
	case c.TokenEnv != "" && c.TokenFile != "":
		return errors.New("give token_env or token_file, not both")
	case c.URL == "":
		return nil
	}
	_, err := c.parse(c.URL)
	return err
}

func (c *WebhookConfig) parse(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil || !slices.Contains(web, u.Scheme) || u.Hostname() == "":
		return nil, errors.New("its URL must start with https://HOST or http://HOST")
	case u.Scheme == "http" && !c.AllowPlaintext && !isLoopback(u.Hostname()):
		return nil, errors.New("its URL would cross the network unencrypted: use https://, or set allow_plaintext = true")
	}
	return u, nil
}

// Webhook posts JSON to one URL.
type Webhook struct{ *service }

// Open reads c's secrets. Each request has query, unless that is empty, behind the URL's own.
func (c *WebhookConfig) Open(o *Origin, query string) (*Webhook, error) {
	text, err := o.secret("url", c.URLFile, c.URLEnv)
	if err != nil {
		return nil, err
	}
	address, err := c.parse(text + c.URL)
	if err != nil {
		return nil, err
	}
	s, err := newService(&Config{TokenFile: c.TokenFile, TokenEnv: c.TokenEnv, CAFile: c.CAFile, address: address}, o)
	if err != nil {
		return nil, err
	}
	if s.token != "" {
		s.header.Set("Authorization", "Bearer "+s.token)
	}
	password, _ := address.User.Password()
	s.secrets = append([]string{strings.Trim(address.EscapedPath(), "/"), address.RawQuery, password}, s.secrets...)
	for _, values := range address.Query() {
		s.secrets = append(s.secrets, values...)
	}
	address.RawQuery = strings.Trim(address.RawQuery+"&"+query, "&")
	return &Webhook{s}, nil
}

// Post delivers one message.
func (w *Webhook) Post(ctx context.Context, body []byte) error {
	req, err := w.request(ctx, http.MethodPost, w.address, "application/json", body)
	if err != nil {
		return err
	}
	a, err := w.do(req)
	if err == nil && !a.ok() {
		return w.failure(a, string(a.body))
	}
	return err
}
