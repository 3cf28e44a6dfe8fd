package controller

import (
	"context"
	"errors"
	"time"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// newRouter is the whole of what an admin, a user or a login can ask of a
// controller, but for the read-only endpoints in package api. Each row says what it takes.
func (c *controller) newRouter() *bus.Router {
	d := router{c, &bus.Router{}}
	route(d, jobs.OpNewID, access.Anyone, c.newID)
	route(d, jobs.OpSubmit, access.Anyone, withoutReply(c.dispatch.SubmitFor))
	route(d, jobs.OpResolve, access.Anyone, c.resolve)
	route(d, jobs.OpActivity, access.Anyone, c.activity)
	route(d, jobs.OpList, access.Anyone, c.listJobs)
	route(d, jobs.OpLocate, access.Anyone, c.locate)
	route(d, jobs.OpCancel, access.Anyone, c.intervention(c.dispatch.Cancel))
	route(d, jobs.OpPause, access.Anyone, c.intervention(c.dispatch.Pause))
	route(d, jobs.OpResume, access.Anyone, c.intervention(c.dispatch.Resume))
	route(d, jobs.OpRead, access.Anyone, c.gate.Read)
	route(d, jobs.OpReadBlob, access.Anyone, c.gate.ReadBlob)
	route(d, jobs.OpExtent, access.Anyone, forAll(c.ledger.Extent))
	route(d, jobs.OpBefore, access.Anyone, forAll(c.ledger.Before))
	route(d, admin.OpListRunners, access.Anyone, forAll(c.listRunners))
	route(d, admin.OpListKeys, access.Wheel("key.list_all"), forAll(c.listKeys))
	route(d, admin.OpChangeKeys, access.Anyone, c.changeKeys)
	route(d, admin.OpCreateToken, access.Admin, c.createToken)
	route(d, admin.OpRevokeToken, access.Admin, withoutReply(c.revokeToken))
	route(d, admin.OpForget, access.Admin, withoutReply(c.forgetOnRequest))
	route(d, admin.OpAcceptLoss, access.Admin, c.acceptLoss)
	route(d, opFetch(c.node.Name), access.Admin, forAll(c.fetchHere))
	route(d, trees.OpOwn, access.Admin, forAll(c.content.Versions.OwnTrees))
	route(d, trees.OpRecord, access.Admin, withoutReply(c.recordTrees))
	route(d, admin.OpAddUser, access.Admin, c.addUser)
	route(d, admin.OpListUsers, access.Admin, c.listUsers)
	route(d, admin.OpRemoveUser, access.Admin, c.removeUser)
	route(d, admin.OpConfirmUsers, access.Admin, withoutReply(c.confirmUsers))
	route(d, admin.OpMesh, access.Anyone, c.describeMesh)
	route(d, admin.OpLogin, access.Itself, forAll(c.gate.Login))
	route(d, admin.OpSession, access.Anyone, showSession)
	route(d, admin.OpLogout, access.Anyone, withoutReply(c.logout))
	route(d, admin.OpHook, access.Acting, withoutReply(c.hook))
	route(d, admin.OpStatus, access.Runner("manage.status"), c.statusOfMesh)
	route(d, site.OpSurvey, access.Itself, forAll(c.fleet.Survey))
	route(d, site.OpProfiles, access.Itself, forAll(c.fleet.Profiles))
	route(d, site.OpResolve, access.Itself, forAll(c.fleet.ResolveForAbove))
	route(d, site.OpRelay, access.Itself, withoutReply(c.relay))
	return d.Router
}

type router struct {
	c *controller
	*bus.Router
}

type handler[Request, Reply any] = func(context.Context, *access.Principal, Request) (Reply, error)

// route is the way in for every request.
func route[Request, Reply any](d router, op bus.ControlOp[Request, Reply], need access.Need, handle handler[Request, Reply]) {
	op.Handle(d.Router, func(ctx context.Context, caller bus.Caller, request Request) (reply Reply, err error) {
		ctx, cancel := context.WithTimeout(ctx, bus.BlobTimeout)
		defer cancel()
		// A controller without a quorum can still say so to the admin, whom it need not look up.
		if err := d.c.inService(); err != nil && (bus.CodeOf(err) == bus.Unavailable || caller != "" || string(op) != string(admin.OpStatus)) {
			return reply, err
		}
		err = d.c.gate.Pass(ctx, caller, string(op), need, func(p *access.Principal) (err error) {
			reply, err = handle(ctx, p, request)
			return err
		})
		return reply, err
	})
}

func withoutReply[Request any](handle func(context.Context, *access.Principal, Request) error) handler[Request, struct{}] {
	return func(ctx context.Context, p *access.Principal, request Request) (struct{}, error) {
		return struct{}{}, handle(ctx, p, request)
	}
}

// forAll is for a request whose answer is the same for everyone who may make it.
func forAll[Request, Reply any](handle func(context.Context, Request) (Reply, error)) handler[Request, Reply] {
	return func(ctx context.Context, _ *access.Principal, request Request) (Reply, error) {
		return handle(ctx, request)
	}
}

// openRouter answers until ctx ends. Users with the role admin are in the store's account, and the others in their own.
func (c *controller) openRouter(ctx context.Context) error {
	router := c.newRouter()
	failures := []error{router.OpenToAdmin(ctx, c.control)}
	for _, hub := range c.userHubs {
		failures = append(failures, router.OpenToUsers(ctx, hub))
	}
	return errors.Join(failures...)
}

// localUsersEvery is how soon a new account of the controller's machine gets its credential.
const localUsersEvery = 30 * time.Second

func (c *controller) serveLocalUsers(ctx context.Context) error {
	return c.gate.ServeLocalUsers(ctx, c.node.Name, c.node.PublicCredentials(c.node.Nearest(c.welcome.Load().Addresses)))
}
