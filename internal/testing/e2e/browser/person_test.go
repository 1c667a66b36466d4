package browser_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// startPeoplesBrowser starts a second Chromium, which can resolve no name and so stays on loopback.
func startPeoplesBrowser(t testing.TB) context.Context {
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.Chromium(t)), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.WindowSize(900, 1000),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
	})
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	person{t, ctx}.do(chromedp.Navigate("about:blank"))
	return ctx
}

// person has a window of the second Chromium, with cookies of their own.
type person struct {
	testing.TB
	ctx context.Context
}

func personAt(s *scene, link string) person {
	ctx, cancel := context.WithTimeout(s.peoplesBrowser, 3*time.Minute)
	s.Cleanup(cancel)
	ctx, closeWindow := chromedp.NewContext(ctx, chromedp.WithNewBrowserContext())
	s.Cleanup(closeWindow)
	p := person{s, ctx}
	p.do(chromedp.Navigate(link))
	return p
}

func (p person) do(actions ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.ctx, actions...); err != nil {
		p.Fatal(err)
	}
}

func (p person) waitUntil(condition string) {
	p.Helper()
	testenv.Eventually(p, condition, func() bool {
		met, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool](condition))
		return err == nil && met
	})
}

// sees waits until a point of the live picture is mostly of one channel: 0 red, 1 green, 2 blue.
func (p person) sees(x, y, channel int) {
	p.Helper()
	p.waitUntil(
		fmt.Sprintf(
			`[...document.getElementById('screen').getContext('2d').getImageData(%d, %d, 1, 1).data]
				.slice(0, 3).every((value, i) => (value > 128) === (i === %d))`, x, y, channel))
}

// clickAt takes a point of the agent's page, which the live view shows at another size.
func (p person) clickAt(x, y float64) {
	p.Helper()
	box, err := chromedp.Run(p.ctx,
		chromedp.Evaluate[struct{ X, Y, Width float64 }](`document.getElementById('screen').getBoundingClientRect().toJSON()`))
	if err != nil {
		p.Fatal(err)
	}
	p.do(chromedp.MouseClickXY(box.X+x*box.Width/1280, box.Y+y*box.Width/1280))
}

func (p person) says(phrase string) {
	p.Helper()
	p.waitUntil(fmt.Sprintf(`document.getElementById('status').textContent.includes(%q)`, phrase))
}

func (p person) meets(box string, open bool) {
	p.Helper()
	p.waitUntil(fmt.Sprintf(`document.getElementById(%q).hidden === %t`, box, !open))
}

func (p person) handBack() {
	p.Helper()
	p.do(chromedp.Click(chromedp.CSS("#reply button")))
	p.says("Sent.")
}

func (p person) photograph(name string) {
	p.Helper()
	if folder := os.Getenv("TOOLBOOTH_TEST_SCREENSHOTS"); folder != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		if err != nil || os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o644) != nil {
			p.Fatalf("%s was not saved: %v", name, err)
		}
	}
}
