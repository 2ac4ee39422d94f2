// Package web is the HTTP client for addresses that the user has configured: an MCP server or a model. Requests
// may carry credentials, so it refuses redirects to other origins and keeps URLs out of errors.
package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// Parse validates an address. The error does not include it, because it may contain a key.
func Parse(address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return nil, errors.New("the URL must be of the form http://HOST/PATH or https://HOST/PATH")
	}
	return parsed, nil
}

// Client returns a client that follows a redirect only if it keeps the scheme, host and method.
func Client() *http.Client {
	return &http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		first := earlier[0]
		to := next.URL
		sameOrigin := to.Scheme == first.URL.Scheme && to.Host == first.URL.Host
		if !sameOrigin || next.Method != first.Method || len(earlier) > 5 {
			return fmt.Errorf("it redirects to %s://%s%s; name that address if you trust it",
				to.Scheme, to.Host, to.Path)
		}
		return nil
	}}
}

// ReadAtMost reads a body, and fails if it has more than limit bytes.
func ReadAtMost(body io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	return data, err
}
