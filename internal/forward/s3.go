package forward

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
	v4 "github.com/aws/smithy-go/aws-http-auth/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"
)

// An s3Sink puts each batch in an object of its own.
type s3Sink struct {
	jsonLines
	*service
	keys   credentials.Credentials
	region string
}

var (
	awsRegion = regexp.MustCompile(`\.([a-z]{2}-[a-z-]+-\d+)\.amazonaws\.com`)
	s3Code    = regexp.MustCompile(`<Code>(\w+)</Code>`)
)

func openS3(c *Config, o *Origin) (Sink, error) {
	s, err := newService(c, o)
	if err != nil {
		return nil, err
	}
	keys := credentials.Credentials{AccessKeyID: c.User, SecretAccessKey: s.token}
	if s.token == "" {
		keys.AccessKeyID, keys.SecretAccessKey = os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
		if keys.SessionToken = os.Getenv("AWS_SESSION_TOKEN"); keys.AccessKeyID == "" || keys.SecretAccessKey == "" {
			return nil, errors.New("give user and token_file, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY for the recorder")
		}
	}
	s.secrets = append(s.secrets, keys.SecretAccessKey, keys.SessionToken)
	region := "us-east-1"
	if match := awsRegion.FindStringSubmatch(s.address.Host); match != nil {
		region = match[1]
	}
	return &s3Sink{service: s, keys: keys, region: cmp.Or(c.Region, region)}, nil
}

func (s *s3Sink) Send(ctx context.Context, batch []Message) ([]Rejection, error) {
	body := s.gzip(join(nil, batch))
	digest, checksum := sha256.Sum256(body), md5.Sum(body)
	// With its digest in its key, an object is only ever replaced by the same bytes, even after a restore.
	first := batch[0]
	start := first.Sequence
	if first.Checkpoint != nil {
		start = first.Checkpoint.Size
	}
	object := s.address.JoinPath(first.Gateway, first.Recorded.Std().Format("2006/01/02"), fmt.Sprintf("%012d-%x.jsonl.gz", start, digest[:8]))
	object.RawPath = httpbinding.EscapePath(object.Path, false) // the signature covers this spelling

	req, err := s.request(ctx, http.MethodPut, object, "application/gzip", body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-MD5", base64.StdEncoding.EncodeToString(checksum[:])) // a bucket with Object Lock requires it
	signer := sigv4.New(func(o *v4.SignerOptions) { o.DisableDoublePathEscape, o.AddPayloadHashHeader = true, true })
	err = signer.SignRequest(&sigv4.SignRequestInput{Request: req, PayloadHash: digest[:], Credentials: s.keys, Service: "s3", Region: s.region})
	if err != nil {
		return nil, err
	}
	a, err := s.do(req)
	switch {
	case err != nil:
		return nil, err
	case a.ok() && a.header.Get("ETag") == "":
		return nil, errors.New("the answer is not that of an S3 service: check the url")
	case a.ok():
		return nil, nil
	}
	// The rest of an error can quote the signed request.
	code := ""
	if match := s3Code.FindSubmatch(a.body); match != nil {
		code = string(match[1])
	}
	failure := s.failure(a, code)
	failure.Refused = failure.Refused && failure.TooLarge // storage has no view on an event
	return nil, failure
}
