// Buying and posting: signing at a checkout, files, drafts, and a party's part of a gig's page.
import { keepDrafts } from "./drafts.js";
import { followGig } from "./party.js";
import { signAtCheckout } from "./pay.js";
import { offerUploads } from "./uploads.js";

keepDrafts();
offerUploads();
signAtCheckout();
followGig();
