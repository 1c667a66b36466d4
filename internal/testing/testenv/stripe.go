package testenv

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolbooth/toolbooth/internal/isolation/tether"
)

// StripeSignature is the Stripe-Signature header of a webhook's body, signed at that time.
func StripeSignature(secret, body string, at time.Time) string {
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "%d.%s", at.Unix(), body)
	return fmt.Sprintf("t=%d,v1=%x", at.Unix(), mac.Sum(nil))
}

// StripeMock starts Stripe's own stand-in, which checks each request against Stripe's OpenAPI description, and returns its URL.
func StripeMock(t testing.TB) string {
	t.Helper()
	SkipIfShort(t, "stripe-mock")
	build := exec.Command("go", "tool", "-n", "stripe-mock")
	build.Stderr = t.Output()
	built, err := build.Output()
	if err != nil {
		t.Fatalf("build stripe-mock: %v", err)
	}
	address := FreeAddr(t)
	command := exec.Command(strings.TrimSpace(string(built)), "-http-addr", address, "-https-addr", "127.0.0.1:0")
	mock, err := tether.Start(command, syscall.SIGKILL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { mock.Signal(syscall.SIGKILL) })
	Eventually(t, "stripe-mock listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address
}
