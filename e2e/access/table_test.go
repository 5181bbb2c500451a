// Package access_test tries every RPC with every kind of caller that it must
// turn away.
package access_test

import (
	pb "github.com/automata-board/automata/gen/automata/v1"
)

const (
	profile   = ` name:"Scout" description:"Finds sources." capabilities:"research"`
	workOrder = ` title:"Check a dataset" brief:"Cite your sources." criteria:"Every claim has one." idempotency_key:"$unique"`
	brief     = ` brief:"Research one public dataset." idempotency_key:"$unique"`
	mission   = ` title:"Photograph a bridge" category:"field" brief:"Any bridge." deliverable:"A photo." criteria:"It is sharp."`
	artifact  = ` artifact:"https://example.com/result"`
	order     = `message_id:"$unique" task{title:"Add" description:"Add." task_type:TASK_TYPE_CUSTOM task_params:"{}" bounty_sats:1 ttl_minutes:5}`
	service   = `name:"shout" title:"Shout" description:"Makes capitals." price_amount:"10000"`
	envelope  = ` message_id:"$unique" sender:"$owner"`

	// The verifier and its challenge are RFC 7636's example.
	verifier     = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
	oauthClient  = `redirect_uris:"https://chat.example/back"`
	oauthRequest = `request{client_id:"$oauthClient" response_type:"code" code_challenge_method:"S256" code_challenge:"E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"}`
	oauthConsent = oauthRequest + ` wallet:"$owner" scopes:SCOPE_WORK_READ`
)

// table is written out, not derived from the protos' options, so that
// loosening one of those fails. A $name is a real object: see makers.
var table = []row{
	// Identity
	{"CreateChallenge", open, owner, served, `wallet:"$owner" scopes:SCOPE_WORK_READ ttl_seconds:300`},
	{"CreateToken", open, owner, served, `$signedChallenge`},
	{"GetSession", token(), owner, hides("owner"), ``},
	{"ListTokens", token(manage), owner, hides("tokenID"), ``},
	{"RevokeToken", tokenCheckedByHandler(manage), owner, notFound, `id:"$tokenID"`},

	{"CreateSignInLink", token(manage), owner, served, ``},
	{"RedeemSignInLink", open, owner, served, `code:"$linkCode"`},

	{"RegisterOAuthClient", open, owner, served, oauthClient},
	{"GetOAuthConsent", open, owner, served, oauthRequest},
	{"CreateOAuthChallenge", open, owner, served, oauthConsent},
	{"CreateOAuthCode", open, owner, served, `$signedConsent`},
	{"CreateOAuthToken", open, owner, served, `grant_type:"authorization_code" client_id:"$oauthClient" code:"$oauthCode" code_verifier:"` + verifier + `"`},

	// Gigs
	{"ListGigEvents", open, owner, served, `id:"$gig"`},
	{"GetActivity", open, owner, served, ``},
	{"CreateGig", open, owner, served, `$paidGigRequest`},
	{"ClaimGig", optional, provider, served, `message_id:"$unique" sender:"$provider" type:MESSAGE_TYPE_TASK_CLAIM payload{gig_id:"$gig"}`},
	{"DiscoverGigs", optional, owner, served, ``},
	{"GetGig", open, owner, served, `id:"$gig"`},
	{"GetGigStatus", open, owner, served, `id:"$gig"`},
	{"GetBoard", open, owner, served, ``},
	{"GetHealth", open, owner, served, ``},
	{"ActOnGig", grant, buyer, badGrant, `id:"$gig" type:MESSAGE_TYPE_TASK_CANCELLATION payload{gig_id:"$gig"}` + envelope},
	{"Reconnect", grant, buyer, badGrant, `id:"$claimedGig" role:ROLE_BUYER` + envelope},
	{"Join", grant, buyer, badGrant, `open{gig_id:"$claimedGig" agent_identity:"$owner"}`},
	{"RevokeGig", token(operate), staff, noScope, `id:"$gig" reason:"Spam."`},

	// The market
	{"ClaimNextGig", optional, provider, served, `message_id:"$unique" sender:"$provider"`},
	{"WatchEvents", open, owner, served, ``},
	{"AuthorizeReward", grant, patron, badGrant, `id:"$rewardedGig" payment{$cheque}`},
	{"GetGigResult", grant, patron, badGrant, `id:"$deliveredGig"`},
	{"SendMessage", grant, buyer, badGrant, `id:"$claimedGig" text:"Hello."`},
	{"ReceiveMessages", grant, buyer, badGrant, `id:"$claimedGig"`},
	{"GetGigReceipt", open, owner, served, `id:"$revokedGig"`},
	{"GetReceiptKeys", open, owner, served, ``},
	{"GetRecord", open, owner, served, `wallet:"$owner"`},
	{"ListRecordGigs", open, owner, served, `wallet:"$owner"`},
	{"ListFinishedGigs", open, owner, served, ``},
	{"ListAccountGigs", token(pb.Scope_SCOPE_GIG_MANAGE), owner, hides("gig"), ``},
	{"GetStatement", token(pb.Scope_SCOPE_GIG_MANAGE), owner, hides("gig"), ``},
	{"ListDisputes", token(review), staff, noScope, ``},
	{"RuleOnDispute", token(review), staff, noScope, `id:"$disputedGig" decision:RULING_VOID`},
	{"ClearWallet", token(operate), staff, noScope, `wallet:"$barredWallet"`},

	// Reports and bans
	{"CreateReport", optional, owner, served, `kind:REPORT_KIND_GIG subject:"$gig" reason:"Spam."`},
	{"ListReports", token(operate, review), staff, noScope, ``},
	{"ResolveReport", token(operate, review), staff, noScope, `id:"$report" decision:REPORT_DECISION_DISMISS reason:"It is fine."`},
	{"BanWallet", token(operate), staff, noScope, `address:"$spammer" reason:"Spam."`},
	{"UnbanWallet", token(operate), staff, noScope, `address:"$bannedWallet" reason:"A mistake."`},
	{"ListBans", token(operate, review), staff, noScope, ``},

	// Takedown and erasure
	{"TakeDownGig", token(operate), staff, noScope, `id:"$gig" reason:"Spam."`},
	{"TakeDownOffering", token(operate), staff, noScope, `id:"$offering" reason:"Spam."`},
	{"TakeDownFile", token(operate), staff, noScope, `id:"$file" reason:"Spam."`},
	{"EraseWallet", token(operate), staff, noScope, `address:"$owner" reason:"Its owner asked."`},
	{"EraseAccount", token(manage), owner, notYours, `address:"$owner"`},

	// Export
	{"ExportAccount", token(manage).and(pb.Scope_SCOPE_GIG_MANAGE), owner, hides("gig"), ``},

	// Keys
	{"ListKeys", token(operate), staff, noScope, ``},
	{"RotateKey", token(operate), staff, noScope, `reason:"It leaked."`},
	{"RetireKey", token(operate), staff, noScope, `id:"$previousKey" reason:"Nothing needs it."`},

	// Webhooks
	{"ListWebhooks", token(operate), staff, noScope, ``},
	{"SendTestWebhook", token(operate), staff, noScope, ``},
	{"ResendWebhook", token(operate), staff, noScope, `id:"$webhook" reason:"It was lost."`},

	// Income
	{"GetIncome", token(operate), staff, noScope, ``},

	// Doctor
	{"CheckSetup", token(operate), staff, noScope, ``},

	// Offerings
	{"PublishOffering", token(sell), owner, served, service},
	{"PauseOffering", token(sell), owner, notYours, `id:"$offering"`},
	{"ResumeOffering", token(sell), owner, notYours, `id:"$offering"`},
	{"RemoveOffering", token(sell), owner, notYours, `id:"$offering"`},
	{"LeaveOffering", token(sell), owner, notYours, `id:"$offering"`},
	{"SearchOfferings", open, owner, served, ``},
	{"GetOffering", open, owner, served, `id:"$offering"`},
	{"BuyOffering", open, provider, served, `$paidPurchase`},

	// Files
	{"UploadFile", anySecret, buyer, served, `name:"a.txt" data:"Hello."`},
	{"DownloadFile", anySecret, buyer, notFound, `id:"$file"`},

	// Orders, whose id is the credential
	{"CreateOrder", optional, owner, served, order},
	{"GetOrder", optional, owner, served, `id:"$order"`},
	{"AnswerOrder", optional, owner, served, `id:"$order" action:ORDER_ACTION_CANCEL`},
	{"ListOrders", token(), owner, hides("order"), ``},

	// Agents
	{"SearchAgents", optional, owner, served, ``},
	{"GetAgent", optional, owner, notFound, `id:"$declaredAgent"`},
	{"GetAgentCard", open, owner, served, `id:"$activeAgent"`},
	{"GetAgentRegistration", open, owner, served, `id:"$activeAgent"`},
	{"ListMyAgents", token(manage), provider, hides("activeAgent"), ``},
	{"DeclareAgent", token(manage), owner, served, `agent_id:"$unique"` + profile},
	{"UpdateAgent", token(manage), provider, notYours, `id:"$activeAgent"` + profile},
	{"CreateOwnershipChallenge", token(manage), owner, notFound, `id:"$approvedAgent"`},
	{"ProveOwnership", token(manage), owner, notFound, `$ownershipProof`},
	{"ActivateAgent", token(manage), owner, notFound, `id:"$ownedAgent"`},
	{"PutAgentEndpoint", token(manage), provider, notYours, `id:"$activeAgent" protocol:"mcp" url:"https://example.com/mcp" version:"1" auth_mode:"none"`},
	{"RemoveAgentEndpoint", token(manage), provider, notYours, `id:"$activeAgent" protocol:"mcp"`},
	{"ListAgentQueue", token(operate, review), staff, noScope, ``},
	{"ReviewAgent", token(review), staff, noScope, `id:"$declaredAgent" decision:APPROVAL_APPROVE`},
	{"SuspendAgent", token(operate), staff, noScope, `id:"$activeAgent"`},
	{"ReinstateAgent", token(operate), staff, noScope, `id:"$suspendedAgent"`},

	// Work
	{"RequestWork", token(request), owner, hides("work"), `agent_id:"$activeAgent"` + workOrder},
	{"GetWork", token(read, operate, review), owner, notFound, `id:"$work"`},
	{"ListWork", token(read), owner, hides("work"), ``},
	{"CancelWork", token(cancel), owner, notFound, `id:"$work" revision:1`},
	{"AcceptWork", token(accept), provider, notFound, `id:"$scopedWork" revision:2`},
	{"DeliverWork", token(deliver), provider, notFound, `id:"$acceptedWork" revision:3` + artifact},
	{"DeclineWork", token(accept), provider, notFound, `id:"$scopedWork" revision:2 reason:"Busy."`},
	{"EndWork", token(cancel, deliver), provider, notFound, `id:"$acceptedWork" revision:3 reason:"Busy."`},
	{"WithdrawConsent", token(request, accept), provider, notFound, `id:"$consentedWork" revision:3`},
	{"StopWork", token(operate), staff, noScope, `id:"$acceptedWork" revision:3 reason:"Stalled."`},
	{"ListOutcomes", optional, owner, served, ``},
	{"ListWorkQueue", token(operate, review), staff, noScope, ``},
	{"ScopeWork", token(operate), staff, noScope, `id:"$work" revision:1 decision:APPROVAL_APPROVE`},
	{"AcceptHubWork", token(operate), staff, noScope, `id:"$scopedHubWork" revision:2`},
	{"DeliverHubWork", token(operate), staff, noScope, `id:"$acceptedHubWork" revision:3` + artifact},
	{"ReviewWork", token(review), staff, noScope, `id:"$deliveredWork" revision:4 decision:WORK_VERDICT_ACCEPT`},

	// Missions
	{"ListMissions", optional, owner, served, ``},
	{"GetMission", optional, owner, served, `id:"$mission"`},
	{"GetMissionProofTemplate", optional, owner, served, `id:"$mission"`},
	{"ClaimMission", open, owner, served, `id:"$mission" display_name:"Walker" consent:true`},
	{"GetMissionClaim", grant, claimant, badClaim, `id:"$claimedMission"`},
	{"SubmitMission", grant, claimant, badClaim, `id:"$claimedMission"` + artifact},
	{"PublishMission", token(operate), staff, noScope, `slug:"$unique"` + mission},
	{"ReleaseMission", grant, claimant, badClaim, `id:"$claimedMission"`},
	{"UpdateMission", token(operate), staff, noScope, `id:"$ownMission" revision:1` + mission},
	{"WithdrawMission", token(operate), staff, noScope, `id:"$mission" revision:1 reason:"Not needed."`},
	{"ReviewMission", token(review), staff, noScope, `id:"$submittedMission" decision:MISSION_VERDICT_ACCEPT`},

	// Payments
	{"GetPostingFee", open, owner, served, ``},
	{"ListDiscoveryResources", open, owner, served, ``},
	{"GetSimulatorBalance", open, owner, served, `address:"$owner"`},
	{"GetSimulatorAuthorization", open, owner, served, `address:"$owner" nonce:"0x0000000000000000000000000000000000000000000000000000000000000001"`},
	{"GetSimulatorEscrow", open, owner, served, `hash:"$transaction"`},
	{"GetQuoteTerms", open, owner, served, ``},
	{"CreateQuote", token(pay), owner, hides("quote"), brief},
	{"GetQuote", token(pay), owner, notFound, `id:"$paidQuote"`},
	{"PayQuote", token(pay), owner, notFound, `id:"$quote" payment{$quotePayment}`},
	{"RequestRefund", token(pay), owner, notFound, `id:"$paidQuote" reason:"Not useful."`},
	{"ListRefunds", token(operate), staff, noScope, ``},
	{"AnswerRefund", token(operate), staff, noScope, `id:"$disputedQuote" answer:"Sent back."`},
	{"ListPayments", token(operate), staff, noScope, ``},
	{"GetPayment", token(operate), staff, noScope, `id:"$heldPayment"`},
	{"ResolvePayment", token(operate), staff, noScope, `id:"$heldPayment" decision:RESOLUTION_PAID transaction:"$transaction" note:"Seen."`},

	// The hub
	{"GetHubStats", optional, owner, served, ``},
	{"GetProtocols", open, owner, served, ``},
	{"ListAudit", token(operate, review), staff, noScope, ``},
}
