package dashboard

import (
	"cmp"
	"maps"
	"net/url"

	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/gateway"
	"github.com/toolbooth/toolbooth/internal/manual/snippets"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

func serverPages() []page {
	return []page{
		{path: "/app/servers", audience: signedIn, template: "servers", show: func(v *Visit) error {
			return v.Render("Servers", getPage[shownServer](v, "servers.list"))
		}},
		{path: "/app/servers/new", audience: signedIn, template: "server", show: showNewServer, actions: actions{
			"servers.create": {instead: addServer},
		}},
		{path: "/app/servers/{id}", audience: signedIn, template: "server", show: showServer, actions: actions{
			"servers.update":      {instead: saveServer},
			"auth":                {instead: reconnectServer},
			"price":               {op: "servers.update", asOperator: true, notice: "The price is saved."},
			"servers.update_tool": {notice: "The tool is saved."},
			"servers.sync":        {notice: "The tools have been read again."},
			"servers.sign_in":     {instead: signInUpstream},
			"servers.delete":      {instead: removeServer},
		}},
		{path: "/app/servers/{id}/connect", template: "connect", show: showConnection, actions: actions{
			"servers.connect":    {instead: connectMember},
			"servers.disconnect": {notice: "Your credential is deleted."},
		}},
	}
}

type shownServer struct{ gateway.ServerInfo }

// Offered counts the tools that are on.
func (s shownServer) Offered() (count int) {
	for _, tool := range s.Tools {
		if tool.Enabled {
			count++
		}
	}
	return count
}

// serverToken is the header in which a server is sent its token, and the secret that has it.
type serverToken struct{ Header, Secret string }

// Token is empty for a server that is sent none.
func (s shownServer) Token() (token serverToken) {
	token.Header, token.Secret = s.Auth.Token()
	return token
}

// AuthorizeParams are written as in a URL.
func (s shownServer) AuthorizeParams() string {
	params := url.Values{}
	for name, value := range s.Auth.AuthorizeParams {
		params.Set(name, value)
	}
	return params.Encode()
}

type serverPage struct {
	Server shownServer
	// Listed has the prices that the operator edits, without the markup of an account that they are a member of.
	Listed         shownServer
	Teams, Secrets []choice
	Connection     connection
	InAccount      bool
	// Triable means that its tools have pages that the person can open.
	Triable bool
}

func showNewServer(v *Visit) error {
	if err := v.Table.Operation("servers.create").Permits(v.Caller); err != nil {
		return err
	}
	// An admin's keys are the account's by default, and would not reach a server that is the admin's alone.
	draft := gateway.ServerInfo{Access: gateway.OwnerOnly}
	if v.Caller.ManagesAll() {
		draft.Access = gateway.WholeAccount
	}
	return v.Render("Add a server", serverPage{
		Server: shownServer{draft}, Teams: v.teams(), Secrets: v.secrets(), InAccount: v.AccountID != "",
	})
}

// server reads the page's server. The operator then acts in its account, whichever is on show.
func (v *Visit) server() (shownServer, error) {
	server, err := try[shownServer](v, "servers.get", "id", v.id())
	if err == nil && v.Caller.Operator {
		v.AccountID = server.AccountID
	}
	return server, err
}

// serverForm is the posted form without teams that were ticked and then hidden, which would otherwise decide who may use it.
func (v *Visit) serverForm() url.Values {
	form := maps.Clone(v.Request.PostForm)
	if form.Get("access") != string(gateway.ChosenTeams) {
		form.Del("team_ids")
	}
	return form
}

func saveServer(v *Visit) error {
	server, err := v.submitValues("servers.update", v.serverForm())
	if err != nil {
		return err
	}
	return v.finish(action{notice: "The server is saved."}, server)
}

func removeServer(v *Visit) error {
	server, err := v.server()
	if err == nil {
		_, err = v.submit("servers.delete")
	}
	if err != nil {
		return err
	}
	v.dropPastedToken(server.Token().Secret)
	return v.redirectWith("/app/servers", flash{Notice: "The server is removed."})
}

func showServer(v *Visit) error {
	onShow := ids.Optional(ids.Account, v.session.AccountID)
	server, err := v.server()
	if err != nil {
		return err
	}
	if server.Auth.Type == gateway.SignIn {
		v.AllowFormsOut()
	}
	return v.Render(server.Name, serverPage{
		Server:     server,
		Listed:     v.listedServer(),
		Teams:      v.teams(),
		Secrets:    v.secrets(),
		Connection: v.connectionTo(snippets.Target{ServerID: server.ID, ServerName: server.Name}),
		InAccount:  onShow != "" && (server.AccountID == "" || server.AccountID == onShow),
		Triable:    server.Usable && (!v.Caller.Operator || server.AccountID == ""),
	})
}

func (v *Visit) listedServer() (listed shownServer) {
	if !v.session.Operator {
		return listed
	}
	defer v.actAs(v.operator())()
	return get[shownServer](v, "servers.get", "id", v.id())
}

func signInUpstream(v *Visit) error {
	server, err := v.submit("servers.sign_in")
	if err != nil {
		return err
	}
	return v.Redirect(rawjson.Text(server.Get("sign_in_url")))
}

func showConnection(v *Visit) error {
	own := get[gateway.ConnectionInfo](v, "servers.connection", "id", v.id())
	if v.failure != nil {
		return v.findAccount("servers.connection", "id", v.id())
	}
	if own.Type == gateway.SignIn {
		v.AllowFormsOut()
	}
	return v.Render("Connect to "+own.Name, own)
}

func connectMember(v *Visit) error {
	own, err := v.submit("servers.connect")
	if err != nil {
		return err
	}
	return v.Redirect(cmp.Or(rawjson.Text(own.Get("sign_in_url")), v.here()))
}
