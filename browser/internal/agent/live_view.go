package agent

import (
	"context"
	"log/slog"
	"time"

	"github.com/toolbooth/toolbooth/browser/internal/chrome"
	"github.com/toolbooth/toolbooth/browser/internal/live"
	"github.com/toolbooth/toolbooth/browser/internal/store"
	"github.com/toolbooth/toolbooth/internal/api/fault"
)

// liveView is the browser's side of a takeover's live view. Nothing is streamed until somebody watches.
type liveView struct {
	run      *run
	channel  live.Channel
	signals  <-chan []byte
	stop     func()
	pictures chan []byte

	streaming     bool
	lastHeartbeat time.Time
	latest        []byte
	// pickers stay on show while the page is too busy to say whether they are open.
	pickers chrome.Pickers
}

func (r *run) openLiveView(ctx context.Context, question store.Question) *liveView {
	v := &liveView{
		run: r, channel: live.Channel{Bus: r.Bus, Keys: r.Store.Keys, QuestionID: question.ID},
		stop: func() {}, pictures: make(chan []byte, 1), latest: r.seen.Screenshot,
	}
	if question.Kind != store.AskTakeover {
		return v
	}
	r.session.ForgetChooser()
	// The browser can be handed back without pictures.
	if signals, stop, err := v.channel.Signals().Subscribe(ctx); err == nil {
		v.signals = signals
		v.stop = stop
	} else {
		slog.WarnContext(ctx, "a browser run has no live view", "run", r.job.RunID(), "error", fault.Cause(err))
	}
	return v
}

// close first plays the gestures that were made before the reply and have not had their turn.
func (v *liveView) close(ctx context.Context) {
	v.stop()
	for range len(v.signals) {
		v.receive(ctx, <-v.signals)
	}
	if v.streaming {
		v.run.session.Screencast(nil)
	}
}

func (v *liveView) receive(ctx context.Context, sealed []byte) {
	signal, ok := v.channel.Signals().Open(sealed)
	switch {
	case !ok:
		return
	case signal.Gesture == nil:
		v.onHeartbeat(ctx)
	default:
		// The person sees what came of it.
		_ = v.run.session.Perform(ctx, *signal.Gesture)
		if signal.Gesture.Type == "move" || signal.Gesture.Type == "wheel" {
			return
		}
	}
	if open, known := v.run.session.Pickers(ctx); known || v.run.session.Dialog() != nil {
		v.pickers = open
	}
	screen := live.Screen{Tabs: v.run.tabs(), Pickers: v.pickers}
	if dialog := v.run.session.Dialog(); dialog != nil {
		screen.Dialog = &live.Dialog{Kind: dialog.Kind, Message: v.run.shorten(dialog.Message)}
	}
	_ = v.channel.Updates().Send(ctx, live.Update{Screen: &screen})
}

func (v *liveView) onHeartbeat(ctx context.Context) {
	v.lastHeartbeat = time.Now()
	if v.latest != nil {
		v.showPicture(ctx, v.latest)
	}
	if v.streaming {
		return
	}
	v.streaming = true
	v.run.session.Screencast(func(picture []byte) {
		// Only the newest matters. This is the one sender, so the send cannot block.
		select {
		case <-v.pictures:
		default:
		}
		v.pictures <- picture
	})
}

func (v *liveView) showPicture(ctx context.Context, picture []byte) {
	v.latest = picture
	_ = v.channel.Updates().Send(ctx, live.Update{Picture: picture})
}

func (v *liveView) stopIfUnwatched() {
	if v.streaming && time.Since(v.lastHeartbeat) > 5*live.Heartbeat {
		v.streaming = false
		v.run.session.Screencast(nil)
	}
}
