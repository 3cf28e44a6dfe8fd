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

// newRouter lists every request that an admin, a user or a login can make of a controller, except the read-only
// endpoints in package api. Each row says who may make it.
func (c *controller) newRouter() *bus.Router {
	r := router{c, &bus.Router{}}

	route(r, jobs.OpNewID, access.Anyone, c.newID)
	route(r, jobs.OpSubmit, access.Anyone, withoutReply(c.dispatch.SubmitFor))
	route(r, jobs.OpResolve, access.Anyone, c.resolve)
	route(r, jobs.OpActivity, access.Anyone, c.activity)
	route(r, jobs.OpList, access.Anyone, c.listJobs)
	route(r, jobs.OpLocate, access.Anyone, c.locate)
	route(r, jobs.OpCancel, access.Anyone, c.intervention(c.dispatch.Cancel))
	route(r, jobs.OpPause, access.Anyone, c.intervention(c.dispatch.Pause))
	route(r, jobs.OpResume, access.Anyone, c.intervention(c.dispatch.Resume))

	route(r, jobs.OpRead, access.Anyone, c.gate.Read)
	route(r, jobs.OpReadBlob, access.Anyone, c.gate.ReadBlob)
	route(r, jobs.OpExtent, access.Anyone, forAll(c.ledger.Extent))
	route(r, jobs.OpBefore, access.Anyone, forAll(c.ledger.Before))

	route(r, admin.OpListRunners, access.Anyone, forAll(c.listRunners))
	route(r, admin.OpListKeys, access.Wheel("key.list_all"), forAll(c.listKeys))
	route(r, admin.OpChangeKeys, access.Anyone, c.changeKeys)
	route(r, admin.OpCreateToken, access.Admin, c.createToken)
	route(r, admin.OpRevokeToken, access.Admin, withoutReply(c.revokeToken))
	route(r, admin.OpForget, access.Admin, withoutReply(c.forgetOnRequest))
	route(r, admin.OpAcceptLoss, access.Admin, c.acceptLoss)

	route(r, opFetch(c.node.Name), access.Admin, forAll(c.fetchHere))
	route(r, trees.OpOwn, access.Admin, forAll(c.content.Versions.OwnTrees))
	route(r, trees.OpRecord, access.Admin, withoutReply(c.recordTrees))

	route(r, admin.OpAddUser, access.Admin, c.addUser)
	route(r, admin.OpListUsers, access.Admin, c.listUsers)
	route(r, admin.OpRemoveUser, access.Admin, c.removeUser)
	route(r, admin.OpConfirmUsers, access.Admin, withoutReply(c.confirmUsers))
	route(r, admin.OpMesh, access.Anyone, c.describeMesh)
	route(r, admin.OpLogin, access.OwnCredentials, forAll(c.gate.Login))
	route(r, admin.OpSession, access.Anyone, showSession)
	route(r, admin.OpLogout, access.Anyone, withoutReply(c.logout))
	route(r, admin.OpHook, access.NonViewer, withoutReply(c.hook))
	route(r, admin.OpStatus, access.Runner("manage.status"), c.statusOfMesh)

	route(r, site.OpSurvey, access.OwnCredentials, forAll(c.fleet.Survey))
	route(r, site.OpProfiles, access.OwnCredentials, forAll(c.fleet.Profiles))
	route(r, site.OpResolve, access.OwnCredentials, forAll(c.fleet.ResolveForAbove))
	route(r, site.OpRelay, access.OwnCredentials, withoutReply(c.relay))

	return r.Router
}

type router struct {
	c *controller
	*bus.Router
}

type handler[Request, Reply any] = func(context.Context, *access.Principal, Request) (Reply, error)

// route registers a handler behind the checks that every request passes.
func route[Request, Reply any](
	r router, op bus.ControlOp[Request, Reply], need access.Need, handle handler[Request, Reply],
) {
	op.Handle(r.Router, func(ctx context.Context, caller bus.Caller, request Request) (reply Reply, err error) {
		ctx, cancel := context.WithTimeout(ctx, bus.BlobTimeout)
		defer cancel()

		// A controller without a quorum can still say so to the admin, whom it need not look up.
		isAdminStatus := caller == "" && string(op) == string(admin.OpStatus)
		if err := r.c.inService(); err != nil && (bus.CodeOf(err) == bus.Unavailable || !isAdminStatus) {
			return reply, err
		}

		err = r.c.gate.Authorize(ctx, caller, string(op), need, func(p *access.Principal) (err error) {
			reply, err = handle(ctx, p, request)
			return err
		})
		return reply, err
	})
}

func withoutReply[Request any](
	handle func(context.Context, *access.Principal, Request) error,
) handler[Request, struct{}] {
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
	addresses := c.node.Nearest(c.welcome.Load().Addresses)
	return c.gate.ServeLocalUsers(ctx, c.node.Name, c.node.PublicCredentials(addresses))
}
