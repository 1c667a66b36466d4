package chrome

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
)

//go:embed page.js
var pageScript string

// Gone is in the error of an action whose element left the page before anything was done to it. page.js says the same.
const Gone = "no longer on the page"

// node is an element of one document.
type node struct {
	view     *view
	document int
	frame    cdp.FrameID
	id       cdp.BackendNodeID
}

// handle is an element as our scripts hold it. It dies with its document.
type handle struct {
	view   *view
	frame  cdp.FrameID
	object runtime.RemoteObjectID
}

// world is where our scripts run: it shares the page's document but none of its JavaScript,
// so a page cannot make them lie about an origin or an element.
func (v *view) world(ctx context.Context, frame cdp.FrameID) (runtime.ExecutionContextID, error) {
	created, err := call(ctx, v.peer, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: frame, WorldName: "toolbooth"})
	return created.ExecutionContextID, err
}

// evaluate runs a function of page.js in a frame.
func (v *view) evaluate(ctx context.Context, frame cdp.FrameID, function string, args ...any) (*runtime.RemoteObject, error) {
	world, err := v.world(ctx, frame)
	if err != nil {
		return nil, err
	}
	return v.run(ctx, runtime.CallFunctionOnParams{FunctionDeclaration: pageScript, ExecutionContextID: world}, function, args)
}

// evaluate runs a function of page.js on the element.
func (h handle) evaluate(ctx context.Context, function string, args ...any) (*runtime.RemoteObject, error) {
	return h.view.run(ctx, runtime.CallFunctionOnParams{FunctionDeclaration: pageScript, ObjectID: h.object}, function, args)
}

// run calls one function of the script that params declare.
func (v *view) run(ctx context.Context, params runtime.CallFunctionOnParams, function string, args []any) (*runtime.RemoteObject, error) {
	params.AwaitPromise = new(true)
	for _, arg := range append([]any{function}, args...) {
		encoded, err := json.Marshal(arg)
		if err != nil {
			return nil, err
		}
		params.Arguments = append(params.Arguments, &runtime.CallArgument{Value: encoded})
	}
	reply, err := call(ctx, v.peer, runtime.CallFunctionOn, params)
	if err != nil {
		return nil, err
	}
	if thrown := reply.ExceptionDetails; thrown != nil {
		var reason string
		if thrown.Exception == nil || json.Unmarshal(thrown.Exception.Value, &reason) != nil {
			reason = "the page does not allow that"
		}
		return nil, errors.New(reason)
	}
	return reply.Result, nil
}

// decode reads the result of a function that returns JSON text.
func decode[T any](result *runtime.RemoteObject, err error) (value T, _ error) {
	if err != nil {
		return value, err
	}
	var text string
	if err := json.Unmarshal(result.Value, &text); err != nil {
		return value, err
	}
	err = json.Unmarshal([]byte(text), &value)
	return value, err
}

func (s *Session) resolve(ctx context.Context, ref int) (handle, error) {
	element, listed := s.refs.nodes[ref]
	if !listed {
		return handle{}, fmt.Errorf("the page has no element [%d]; use a number from the latest page", ref)
	}
	found, err := s.hold(ctx, element)
	if err != nil && ctx.Err() == nil {
		return handle{}, fmt.Errorf("element [%d] is %s; use a number from the latest page", ref, Gone)
	}
	return found, err
}

func (s *Session) hold(ctx context.Context, element node) (handle, error) {
	world, err := element.view.world(ctx, element.frame)
	if err != nil {
		return handle{}, err
	}
	resolved, err := call(ctx, element.view.peer, dom.ResolveNode, dom.ResolveNodeParams{
		BackendNodeID: element.id, ExecutionContextID: world,
	})
	if err != nil {
		return handle{}, err
	}
	if resolved.Object.ObjectID == "" || locked(s, func() bool { return element.view.documents != element.document }) {
		return handle{}, errDetached
	}
	return handle{view: element.view, frame: element.frame, object: resolved.Object.ObjectID}, nil
}

// focused finds the element that keys would go to, in whichever frame.
func (s *Session) focused(ctx context.Context) (handle, error) {
	for _, frame := range s.refs.frames {
		found, err := frame.view.evaluate(ctx, frame.frame, "focused")
		if err == nil && found.ObjectID != "" {
			return handle{view: frame.view, frame: frame.frame, object: found.ObjectID}, nil
		}
	}
	if ctx.Err() != nil {
		return handle{}, context.Cause(ctx)
	}
	return handle{}, errors.New("nothing has the focus; give the ref of an element")
}
