// Bench measures billed MCP calls through the built binary, beside the echo server itself,
// a bare pass-through and any other gateway. `make bench ARGS=--help` lists its options.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/alecthomas/kong"
)

type options struct {
	Binary      string        `default:"bin/toolbooth" type:"existingfile" help:"The binary to measure."`
	Against     string        `type:"existingfile" placeholder:"BINARY" help:"Also measure this other build, such as the last release, and give every rate as a share of its rate."`
	Connections []int         `default:"1,32,128" help:"Numbers of connections to measure at."`
	Rounds      int           `default:"3" help:"Rounds for each number of connections, after one to warm up."`
	Duration    time.Duration `default:"3s" help:"How long each target is loaded in a round."`
	Targets     []string      `default:"echo,memory,redis,list" enum:"echo,memory,redis,list,rules,pair" help:"What to measure beside the baseline: the echo server, billed calls without and with Redis, tools/list, calls under 100 rules of which 5 match, and two nodes that share one account."`
	Distance    time.Duration `help:"Also measure the memory, redis and pair targets with PostgreSQL this far away by a round trip, such as 2ms."`
	Accounts    int           `help:"Also measure calls that take turns among this many accounts, such as 10000."`
	Preload     int           `help:"Also measure on a database that holds this many runs, such as 10000000 (about 1.2 kB each)."`
	Soak        time.Duration `help:"Instead of rounds, load the first Toolbooth target and the baseline in turns for this long, such as 30m, at the last number of connections."`
	Retention   time.Duration `help:"Have results expire this soon, such as 30s, to see in a soak whether expiry keeps up."`
	Profile     string        `type:"existingdir" placeholder:"DIR" help:"Afterwards load each Toolbooth target once more and save its CPU and allocation profiles here."`
	Dir         string        `placeholder:"DIR" help:"Keep the databases here, so that a preload is made once. The default is a temporary folder."`

	Gateway     string `placeholder:"URL" help:"Also measure the gateway at this loopback URL, which must forward to the echo server."`
	GatewayRun  string `placeholder:"COMMAND" help:"Start that gateway with this shell command once the echo server is up, and measure its memory too."`
	GatewayTool string `default:"echo" help:"What that gateway calls the echo tool."`
	GatewayKey  string `help:"That gateway's bearer key."`
	EchoAddr    string `placeholder:"127.0.0.1:PORT" help:"Where the echo server listens, at /mcp. The default is a free port."`

	Serve    string `hidden:""`
	Upstream string `hidden:""`
}

func (o options) Validate() error {
	if o.Rounds < 1 || o.Duration <= 0 || len(o.Connections) == 0 || slices.Min(o.Connections) < 1 {
		return errors.New("--rounds, --duration and --connections must be above zero")
	}
	return nil
}

func main() {
	var o options
	command := kong.Parse(&o, kong.Description("Measures billed MCP calls over loopback, and checks that charges equal calls."))
	if o.Serve != "" {
		command.FatalIfErrorf(serve(o.Serve, o.Upstream))
	}
	command.FatalIfErrorf(measure(context.Background(), o, os.Stdout))
}

func measure(ctx context.Context, o options, out io.Writer) error {
	rig, err := newRig(ctx, o)
	if err != nil {
		return err
	}
	defer rig.close()
	if err := rig.startTargets(ctx); err != nil {
		return err
	}
	fsync, err := fsyncTime(rig.dir)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s/%s, %d cores shared by the load, every server and PostgreSQL. One fsync takes %.2f ms.\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), milliseconds(fsync))
	if o.Distance > 0 {
		trip, err := roundTripAt(ctx, rig.postgres.URL(), o.Distance)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "A round trip to the distant PostgreSQL takes %.2f ms.\n", milliseconds(trip))
	}

	most := o.Connections[len(o.Connections)-1]
	switch {
	case o.Soak == 0:
		err = plan{o.Connections, o.Rounds, o.Duration}.compare(out, rig.targets, rig.baseline, rig.against)
	case len(rig.installations) == 0:
		err = errors.New("--soak needs memory or redis among --targets")
	default:
		err = soak(ctx, out, rig.installations[0], rig.baseline, most, o.Soak)
	}
	fmt.Fprintln(out)
	for _, each := range rig.installations {
		if o.Profile != "" {
			err = errors.Join(err, each.profile(o.Profile, most))
		}
		err = errors.Join(err, each.audit(ctx, out))
	}
	return err
}
