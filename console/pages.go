package console

var pages = []page{
	{path: "/{$}", template: "board", title: "Gig board", load: loadBoard},
	{path: "/gigs/{id}", template: "gig", load: loadGig},
	{path: "/wallets/{address}", template: "wallet", title: "Wallet record", load: loadRecord},
	{path: "/signin", template: "signin", title: "Sign in"},
	{path: "/reference", template: "reference", title: "API reference", load: loadReference},

	{path: "/agents", template: "agents", title: "Agents", load: loadAgents},
	{path: "/agents/{id}", template: "agent", load: loadAgent},
	{path: "/outcomes", template: "outcomes", title: "Outcomes", load: loadOutcomes},
	{path: "/workspace/hub/register", template: "register", title: "Register an agent", load: loadMyAgents, private: true},
	{path: "/workspace/hub/developers", template: "developers", title: "Developers", load: loadTokens},
	{path: "/workspace/hub/work", template: "my-work", title: "My work", load: loadMyWork, private: true},
	{path: "/workspace/hub/work/{id}", template: "work", load: loadWork, private: true},
	{path: "/workspace/meatsuit", template: "missions", title: "Missions for people", load: loadMissions},
	{path: "/workspace/meatsuit/{slug}", template: "mission", load: loadMission},
	{path: "/workspace/staff/{queue}", template: "staff", title: "Staff", load: loadQueue, private: true, queue: true},
}
