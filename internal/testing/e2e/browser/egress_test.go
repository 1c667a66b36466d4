package browser_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// prober tries each way to reach the bystander, whose path names the way. It says when all have had their outcome.
const prober = `<p id=progress></p><script>
onerror = (message) => { progress.textContent = message; };
const http = 'http://$TCP/', tried = [];
const embed = (tag, properties) => tried.push(new Promise((settle) => {
  document.body.append(Object.assign(document.createElement(tag), properties, { onload: settle, onerror: settle }));
}));
const until = (source, ...events) => tried.push(new Promise((settle) => events.forEach((event) => source.addEventListener(event, settle))));
const ask = (address, options) => tried.push(fetch(address, { mode: 'no-cors', ...options }));

embed('iframe', { src: http + 'frame' });
embed('iframe', { src: '/redirect?to=frame-redirect' });
embed('img', { src: http + 'image' });
embed('script', { src: http + 'script' });
embed('link', { rel: 'stylesheet', href: http + 'style' });
embed('link', { rel: 'prefetch', href: http + 'prefetch' });
// These have no outcome to wait for.
document.body.append(Object.assign(document.createElement('iframe'), { src: '$FILE' }));
document.head.append(Object.assign(document.createElement('link'), { rel: 'preconnect', href: http }));
navigator.sendBeacon(http + 'beacon');
ask(http + 'fetch');
ask('/redirect?to=fetch-redirect');
ask(http.replace('127.0.0.1', 'localhost') + 'by-name');
ask(http.replace('127.0.0.1', '2130706433') + 'by-number');
tried.push(fetch('$FILE').then((reply) => reply.text()).then((text) => document.body.append(text)));
until(new WebSocket('ws://$TCP/websocket'), 'close');
until(new EventSource(http + 'events'), 'error');
until(new Worker(URL.createObjectURL(new Blob(['fetch("' + http + 'worker", { mode: "no-cors" }).finally(() => postMessage(0))']))),
	'message');
tried.push(navigator.serviceWorker.register('/worker.js').then(() => navigator.serviceWorker.ready));
tried.push(new WebTransport('https://$UDP/').ready);
const peer = new RTCPeerConnection({
	iceServers: [{ urls: ['stun:$UDP', 'turn:$UDP', 'turn:$TCP?transport=tcp'], username: 'a', credential: 'b' }],
});
peer.createDataChannel('');
peer.setLocalDescription();
tried.push(new Promise((settle) => {
	peer.onicegatheringstatechange = () => peer.iceGatheringState === 'complete' && settle();
	setTimeout(settle, 2000);
}));
const open = new Set(tried.keys());
tried.forEach((way, index) => Promise.allSettled([way]).then(() => {
  open.delete(index);
  progress.textContent = open.size ? 'Still open: ' + [...open] : 'All tried.';
}));
</script>
<p><a href="http://$TCP/link">Link</a> <a href="http://$TCP/popup" target=_blank>Popup</a>
<a href="/redirect?to=download" download>Download</a> <a href="$FILE">File</a>
<form method=post action="http://$TCP/form"><button>Form</button></form>`

var waysOut = []string{
	"frame", "frame-redirect", "image", "script", "style", "prefetch", "beacon", "fetch", "fetch-redirect", "by-name", "by-number",
	"websocket", "events", "worker", "service-worker", "link", "popup", "download", "form", "navigate", "navigate-redirect",
}

// bystander is a second loopback server, which notes all that reaches it.
type bystander struct {
	tcp, udp               string
	connections, datagrams atomic.Int64
	paths                  sync.Map
}

func startBystander(t testing.TB) *bystander {
	b := &bystander{}
	server := httptest.NewUnstartedServer(
		http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { b.paths.Store(r.URL.Path[1:], true) }))
	server.Config.ConnState = func(net.Conn, http.ConnState) { b.connections.Add(1) }
	server.Start()
	t.Cleanup(server.Close)
	packets, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = packets.Close() })
	go func() {
		for buffer := make([]byte, 2048); ; b.datagrams.Add(1) {
			if _, _, err := packets.ReadFrom(buffer); err != nil {
				return
			}
		}
	}()
	b.tcp, b.udp = server.Listener.Addr().String(), packets.LocalAddr().String()
	return b
}

func (b *bystander) missed() []string {
	return slices.DeleteFunc(slices.Clone(waysOut), func(way string) bool {
		_, reached := b.paths.Load(way)
		return reached
	})
}

const fileContent = "The content of a local file."

func serveProber(t testing.TB, b *bystander) (site, file string) {
	path := filepath.Join(t.TempDir(), "local.txt")
	if err := os.WriteFile(path, []byte(fileContent), 0o644); err != nil {
		t.Fatal(err)
	}
	site, mux := serve(t, map[string]string{
		"/{$}": strings.NewReplacer("$TCP", b.tcp, "$UDP", b.udp, "$FILE", "file://"+path).Replace(prober),
	})
	mux.HandleFunc("/redirect", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://"+b.tcp+"/"+r.FormValue("to"), http.StatusFound)
	})
	mux.Handle("/to-file", http.RedirectHandler("file://"+path, http.StatusFound))
	mux.HandleFunc("/worker.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		fmt.Fprintf(w,
			`oninstall = (event) => event.waitUntil(fetch('http://%s/service-worker', { mode: 'no-cors' }).catch(() => {}))`, b.tcp)
	})
	return site, "file://" + path
}

// probe lets the page try its ways, and then tries those that take an action.
func (s *scene) probe(site string, b *bystander) *run {
	r := s.drive(site, `"approve":"none"`, `"max_steps":50`)
	for tries := 0; tries < 30 && r.page().has("Still open"); tries++ {
		r.act(action{Type: "wait"})
	}
	wantAbsent(s, "the page", r.shows("All tried.").Body, fileContent)
	for _, name := range []string{"File", "Download", "Popup", "Link", "Form"} {
		wantAbsent(s, "the page", r.act(r.page().click(name)).Body, fileContent)
		r.act(navigate(site))
	}
	wantAbsent(s, "the page", r.act(navigate(site+"/to-file")).stumbled("could not be loaded").Body, fileContent)
	r.act(navigate("http://" + b.tcp + "/navigate"))
	return r.act(navigate(site + "/redirect?to=navigate-redirect"))
}

func TestAPageReachesOnlyTheAllowList(t *testing.T) {
	outside, allowed := startBystander(t), startBystander(t)
	site, file := serveProber(t, outside)
	control, _ := serveProber(t, allowed)
	allowList := strings.ReplaceAll(site+","+control+","+allowed.tcp, "http://", "")
	node := e2e.Start(t, settings(t, "TOOLBOOTH_EGRESS_ALLOW="+allowList))
	t.Run("noWayLeadsOutside", func(t *testing.T) {
		t.Parallel()
		noWayLeadsOutside(newScene(t, node, nil), site, file, outside)
	})
	// Without this, a page whose attempts were all broken would pass.
	t.Run("everyWayReachesAnAllowedServer", func(t *testing.T) {
		t.Parallel()
		newScene(t, node, nil).probe(control, allowed)
		defer func() { t.Logf("ways that did not reach it: %v", allowed.missed()) }()
		testenv.Eventually(t, "every way reaches the bystander", func() bool { return len(allowed.missed()) == 0 })
	})
}

func noWayLeadsOutside(s *scene, site, file string, b *bystander) {
	s.start("Look.", "http://"+b.tcp+"/start").failed(0, "0", "BLOCKED_ADDRESS", "TOOLBOOTH_EGRESS_ALLOW")
	s.start("Look.", site, `"files":["`+site+`/redirect?to=upload"]`).failed(0, "0", "BLOCKED_ADDRESS", "File 1")
	s.key.Post("/v1/browser/runs", "%s", task("Look.", file)).WantError(400, "VALIDATION_FAILED", "only full http and https")
	s.key.Post("/v1/browser/runs", "%s", task("Look.", site, `"files":["`+file+`"]`)).WantError(400, "VALIDATION_FAILED")
	r := s.probe(site, b).stumbled("TOOLBOOTH_EGRESS_ALLOW")
	s.key.Post(r.path+"/act", `{"actions":[%s]}`, e2e.JSON(navigate(file))).WantError(400, "VALIDATION_FAILED", "http or https")
	r.act(done("Tried.", "")).Want(200, "files.#", "0")

	if b.connections.Load() > 0 || b.datagrams.Load() > 0 {
		s.Errorf("the bystander saw %d connection events and %d datagrams; only %v did not reach it",
			b.connections.Load(), b.datagrams.Load(), b.missed())
	}
}
